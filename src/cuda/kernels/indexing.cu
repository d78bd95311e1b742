// Gather and scatter. In a scatter, one thread alone writes each place, so no atomics are needed.
#ifndef TNR_CUDA_KERNELS_INDEXING_CU
#define TNR_CUDA_KERNELS_INDEXING_CU

#include "cuda/kernels/teams.h"
#include "cuda/kernels/totals.h"

namespace tnr::cuda {

inline bool check_index(const IndexingArguments& arguments, long long index) {
  if (index >= 0 && index < arguments.extent) return true;
  note_fault(arguments.fault, kBadIndex, index, arguments.extent);
  return false;
}

template <class T, class Index>
T& indexed_element(const IndexingArguments& arguments, Index lane_start, long long index) {
  return static_cast<T*>(
      arguments.indexed)[lane_start + Index(index) * Index(arguments.indexed_step)];
}

template <class T, class Index>
void gather(const IndexingArguments& arguments) {
  map_elements<Index>(
      arguments.axes,
      [&](const Offsets<Index, 3>& at) {
        const long long index = read_index(arguments.index, at.of[1]);
        return check_index(arguments, index) ? indexed_element<T>(arguments, at.of[2], index)
                                             : T(0);
      },
      [&](Index at, T value) { static_cast<T*>(arguments.listed)[at] = value; });
}

// A thread goes along each lane.
template <class T, class Index>
void scatter_lanes(const ScatterArguments& arguments) {
  const IndexingArguments& lanes = arguments.lanes;
  Fault fault = Fault::none;
  for_each_item<Index>(lanes.axes.count, [&](Index lane) {
    const auto at = offsets_at(lanes.axes, lane);
#pragma unroll 1
    for (Index i = 0; i < Index(arguments.length); ++i) {
      T value = static_cast<const T*>(lanes.listed)[at.of[0] + i * Index(arguments.listed_step)];
      const long long index = read_index(lanes.index, at.of[1] + i * Index(arguments.index_step));
      if (!check_index(lanes, index)) continue;
      T& target = indexed_element<T>(lanes, at.of[2], index);
      if constexpr (!kIsBool<T>) {
        if (arguments.adds) value = checked_add(target, value, fault);
      }
      target = value;
    }
  });
  note_any(lanes.fault, fault);
}

// A lane whose index has been sorted, so that the values for one place form a run, in order.
template <class T, class Index>
struct SortedLane {
  const ScatterArguments& arguments;
  Offsets<Index, 3> at;

  const Ranked& item(Index position) const {
    const auto* items = static_cast<const Ranked*>(arguments.lanes.index.data);
    return items[at.of[1] + position * Index(arguments.index_step)];
  }

  bool points_at(Index position, long long index) const {
    return position >= 0 && position < Index(arguments.length) && item(position).key == index;
  }

  T value(Index position) const {
    const auto* values = static_cast<const T*>(arguments.lanes.listed);
    return values[at.of[0] + Index(item(position).place) * Index(arguments.listed_step)];
  }
};

template <class T, class Index>
void sum_chunks(const ScatterArguments& arguments) {
  const WideRule<T> rule{TNR_REDUCE_SUM};
  const Index size = Index(1) << arguments.chunk_bits;
  const long long chunks = arguments.length >> arguments.chunk_bits;
  for_each_item<Index>(chunks * arguments.lane_count.value, [&](Index i) {
    Index chunk = i;
    const SortedLane<T, Index> lane{
        arguments, offsets_at(arguments.lanes.axes, split_off(chunk, arguments.lane_count))};
    const Index first = chunk * size;
    if (!lane.points_at(first + size - 1, lane.item(first).key)) return;
    static_cast<typename WideRule<T>::Total*>(arguments.chunk_sums)[i] =
        fold_range(rule, first, first + size, 1,
                   [&](Index position) { return rule.of(lane.value(position)); });
  });
}

// Adds the run that starts at `position` to `target`.
template <class T, class Index>
void add_run(const SortedLane<T, Index>& lane, Index lane_number, Index position, T& target) {
  const ScatterArguments& arguments = lane.arguments;
  const WideRule<T> rule{TNR_REDUCE_SUM};
  const auto* sums = static_cast<const typename WideRule<T>::Total*>(arguments.chunk_sums);
  const Index size = Index(1) << arguments.chunk_bits;
  const long long index = lane.item(position).key;
  auto total = rule.of(target);
  while (lane.points_at(position, index)) {
    if (sums != nullptr && (position & (size - 1)) == 0 &&
        lane.points_at(position + size - 1, index)) {
      const Index chunk = position >> arguments.chunk_bits;
      total = rule.join(total, sums[chunk * Index(arguments.lane_count.value) + lane_number]);
      position += size;
    } else {
      total = rule.join(total, rule.of(lane.value(position++)));
    }
  }
  Fault fault = Fault::none;
  target = rule.result(total, fault);
  if (fault != Fault::none) note_any(arguments.lanes.fault, Fault::overflow);
}

// A thread for each value. The first of a run adds it up, or the last one writes.
template <class T, class Index>
void scatter_sorted(const ScatterArguments& arguments) {
  for_each_item<Index>(arguments.length * arguments.lane_count.value, [&](Index position) {
    const Index lane_number = split_off(position, arguments.lane_count);
    const SortedLane<T, Index> lane{arguments, offsets_at(arguments.lanes.axes, lane_number)};
    const long long index = lane.item(position).key;
    if (lane.points_at(position + (arguments.adds ? -1 : 1), index)) return;
    if (!check_index(arguments.lanes, index)) return;
    T& target = indexed_element<T>(arguments.lanes, lane.at.of[2], index);
    if (arguments.adds) {
      add_run(lane, lane_number, position, target);
    } else {
      target = lane.value(position);
    }
  });
}

}  // namespace tnr::cuda

#endif
