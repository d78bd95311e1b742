// A stable sort along an axis: runs are sorted in shared memory, and then merged in pairs.
#ifndef TNR_CUDA_KERNELS_SORT_CU
#define TNR_CUDA_KERNELS_SORT_CU

#include "cuda/kernels/threads.h"
#include "cuda/kernels/totals.h"

namespace tnr::cuda {

constexpr int kSortTile = 1 << kSortTileBits;

template <class Index>
void put_ranked(const SortArguments& arguments, Index lane, Index position, const Ranked& item) {
  if (arguments.later != nullptr) {
    arguments.later[lane * Index(arguments.length.value) + position] = item;
    return;
  }
  const Index at = offsets_at(arguments.lanes, lane).of[1] + position * Index(arguments.y_step);
  if (arguments.y.dtype == kRanked) {
    static_cast<Ranked*>(arguments.y.data)[at] = item;
  } else {
    write_index(arguments.y, at, item.place);
  }
}

// Batcher's bitonic network, on each run of the first `count` cells.
inline void sort_cells(Ranked* cells, int count, int run) {
  for (int size = 2; size <= run; size *= 2) {
    for (int gap = size / 2; gap > 0; gap /= 2) {
      for (int pair = block_thread(); pair < count / 2; pair += kBlockThreads) {
        const int low = 2 * pair - (pair & (gap - 1));
        const Ranked a = cells[low];
        const Ranked b = cells[low + gap];
        const bool rises = size == run || (low & size) == 0;
        if (comes_before(b, a) != rises) continue;
        cells[low] = b;
        cells[low + gap] = a;
      }
      __syncthreads();
    }
  }
}

// A tile holds as many runs as fit, so short lanes share a block. A lane's last run is filled up
// with items that sort last.
template <class Index>
void sort_runs(const SortArguments& arguments) {
  __shared__ Ranked cells[kSortTile];
  const int bits = arguments.run_bits;
  const int per_tile = kSortTile >> bits;
  const Index runs = Index(arguments.lanes.count * arguments.runs.value);
  for (Index first = Index(blockIdx.x) * per_tile; first < runs;
       first += Index(gridDim.x) * per_tile) {
    const int count = int(smaller_of(runs - first, Index(per_tile))) << bits;
    // A thread keeps its cells from one tile to the next, so tiles need no barrier between them.
    const auto for_own_cells = [&](const auto& visit) {
      for (int cell = block_thread(); cell < count; cell += kBlockThreads) {
        Index lane = first + (cell >> bits);
        const Index position =
            (split_off(lane, arguments.runs) << bits) + (cell & ((1 << bits) - 1));
        visit(cells[cell], lane, position, position < Index(arguments.length.value));
      }
    };
    for_own_cells([&](Ranked& cell, Index lane, Index position, bool inside) {
      cell = FirstRanked().start();
      if (!inside) return;
      const Index at = offsets_at(arguments.lanes, lane).of[0] + position * Index(arguments.x_step);
      const auto key_of = [&](const auto* x) { return sort_key(x[at], arguments.direction); };
      cell = {with_elements(arguments.x, key_of), position};
    });
    __syncthreads();
    sort_cells(cells, count, 1 << bits);
    for_own_cells([&](const Ranked& cell, Index lane, Index position, bool inside) {
      if (inside) put_ranked(arguments, lane, position, cell);
    });
  }
}

// Each item finds, by bisection, how many items of the other run come before it.
template <class Index>
void merge_runs(const SortArguments& arguments) {
  const Index length = Index(arguments.length.value);
  const Index run = Index(1) << arguments.run_bits;
  for_each_item<Index>(arguments.lanes.count * length, [&](Index lane) {
    const Index position = split_off(lane, arguments.length);
    const Ranked* items = arguments.earlier + lane * length;
    const Ranked item = items[position];
    const Index other = (position & ~(run - 1)) ^ run;
    Index low = other;
    for (Index high = smaller_of(other + run, length); low < high;) {
      const Index middle = low + (high - low) / 2;
      if (comes_before(items[middle], item)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    put_ranked(arguments, lane, (position & ~run) + (low - other), item);
  });
}

}  // namespace tnr::cuda

#endif
