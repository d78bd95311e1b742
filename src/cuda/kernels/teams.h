// Device code for reductions by teams of threads. A rule has a type Total, start() and
// join(earlier, later). Shapes and the card fix the order of joining, so results repeat exactly.
#ifndef TNR_CUDA_KERNELS_TEAMS_H
#define TNR_CUDA_KERNELS_TEAMS_H

#include "core/element_functions.h"
#include "cuda/kernels/threads.h"

namespace tnr::cuda {

// The value of the thread whose number in the warp differs in `bit`. The whole warp calls this.
template <class Total>
Total from_partner(Total value, int bit) {
  constexpr int kWords = sizeof(Total) / sizeof(unsigned);
  unsigned words[kWords];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (int i = 0; i < kWords; ++i) words[i] = __shfl_xor_sync(0xFFFFFFFFU, words[i], bit);
  memcpy(&value, words, sizeof value);
  return value;
}

template <class Total>
struct TeamTotals {
  Total before;  // of the members before this one
  Total all;
};

// Joins the values of each team: by shuffles within a warp, then through shared memory between
// warps. Every thread of the block calls this.
template <class Rule>
TeamTotals<typename Rule::Total> join_team(const Rule& rule, typename Rule::Total value,
                                           int size_bits, int step_bits) {
  using Total = typename Rule::Total;
  const int thread = block_thread();
  const int step = 1 << step_bits;
  const int span = step << size_bits;
  Total before = rule.start();
#pragma unroll 1
  for (int bit = step; bit < span && bit < kWarpThreads; bit *= 2) {
    const Total other = from_partner(value, bit);
    const bool second = (thread & bit) != 0;
    if (second) before = rule.join(other, before);
    value = rule.join(second ? other : value, second ? value : other);
  }
  const int warp_step = larger_of(step, int{kWarpThreads});
  if (span <= warp_step) return {before, value};

  __shared__ Total cells[kBlockThreads];
  cells[thread] = value;
  __syncthreads();
  const int first = thread & ~(span - warp_step);
  Total all = rule.start();
#pragma unroll 1
  for (int cell = first; cell < first + span; cell += warp_step) {
    if (cell == thread) before = rule.join(all, before);
    all = rule.join(all, cells[cell]);
  }
  __syncthreads();  // the next call writes the cells again
  return {before, all};
}

template <class Rule>
typename Rule::Total team_total(const Rule& rule, typename Rule::Total value, const Stage& stage) {
  return join_team(rule, value, stage.size_bits, stage.step_bits).all;
}

template <class Rule>
typename Rule::Total block_total(const Rule& rule, typename Rule::Total value) {
  return join_team(rule, value, kBlockBits, 0).all;
}

// The rule of a tnr_reduction on plain floats.
template <class T, int kReduction>
struct Plainly {
  using Total = T;
  T start() const { return reduction_start<T>(kReduction); }
  T join(T a, T b) const {
    Fault never = Fault::none;
    return reduce_elements(kReduction, a, b, never);
  }
};

// A thread's work on one output: the elements from begin + member to `end`, `size` apart. Where a
// block has more teams than outputs, the spare ones get output 0 and no elements.
template <class Index>
struct Share {
  Index output;
  Index begin;
  Index end;
  int member;
  int size;

  bool leads() const { return member == 0 && begin < end; }
  // True for one thread of the grid for each output.
  bool leads_output() const { return leads() && begin == 0; }
};

// Every thread of a block makes the same number of visits, so `visit` may hold barriers.
template <class Index, class Visit>
void for_each_share(const Stage& stage, const Visit& visit) {
  const int size = 1 << stage.size_bits;
  const int teams = kBlockThreads >> stage.size_bits;
  const int upper = block_thread() >> stage.step_bits;
  const int team = (upper >> stage.size_bits << stage.step_bits) +
                   (block_thread() & ((1 << stage.step_bits) - 1));
  const Index outputs = Index(stage.outputs);
  const Index begin = Index(blockIdx.y) * Index(stage.part_length);
  const Index end = smaller_of(begin + Index(stage.part_length), Index(stage.length));
#pragma unroll 1
  for (Index first = Index(blockIdx.x) * teams; first < outputs;
       first += Index(gridDim.x) * teams) {
    const bool spare = first + team >= outputs;
    visit(Share<Index>{spare ? 0 : first + team, begin, spare ? begin : end, upper & (size - 1),
                       size});
  }
}

// Joins load(i) for the i from `first` to `end`, `step` apart.
template <class Rule, class Index, class Load>
typename Rule::Total fold_range(const Rule& rule, Index first, Index end, int step,
                                const Load& load) {
  auto total = rule.start();
  Index i = first;
#pragma unroll 1
  for (; i + 3 * step < end; i += 4 * step) {
    const auto a = load(i);
    const auto b = load(i + step);
    const auto c = load(i + 2 * step);
    const auto d = load(i + 3 * step);
    total = rule.join(total, rule.join(rule.join(a, b), rule.join(c, d)));
  }
#pragma unroll 1
  for (; i < end; i += step) total = rule.join(total, load(i));
  return total;
}

template <class Rule, class Index, class Load>
typename Rule::Total fold_share(const Rule& rule, const Share<Index>& share, const Load& load) {
  return fold_range(rule, share.begin + share.member, share.end, share.size, load);
}

// Calls store(i, load(i)) for a share's elements, a batch of loads at a time.
template <class Index, class Load, class Store>
void map_share(const Share<Index>& share, const Load& load, const Store& store) {
#pragma unroll 1
  for (Index i = share.begin + share.member; i < share.end; i += kBatch * share.size) {
    decltype(load(i)) values[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      values[k] = load(i + k * share.size < share.end ? i + k * share.size : i);
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      if (i + k * share.size < share.end) store(i + k * share.size, values[k]);
    }
  }
}

// This thread's part of the first `count` totals that the earlier stage left for its output.
template <class Rule, class Index>
typename Rule::Total fold_earlier(const Rule& rule, const Stage& stage, const Share<Index>& share,
                                  int count) {
  const auto* totals =
      static_cast<const typename Rule::Total*>(stage.earlier) + share.output * stage.earlier_count;
  auto total = rule.start();
  for (int i = share.member; i < count; i += share.size) total = rule.join(total, totals[i]);
  return total;
}

// Runs any stage of a reduction. fold(share) gives a thread's own total. In the last stage, each
// thread then calls finish(share, the output's total).
template <class Index, class Rule, class Fold, class Finish>
void reduce_shares(const Stage& stage, const Rule& rule, const Fold& fold, const Finish& finish) {
  using Total = typename Rule::Total;
  static_assert(sizeof(Total) <= kTotalBytes);
  for_each_share<Index>(stage, [&](const Share<Index>& share) {
    const Total own = stage.earlier != nullptr
                          ? fold_earlier(rule, stage, share, stage.earlier_count)
                          : fold(share);
    const Total total = team_total(rule, own, stage);
    if (stage.later == nullptr) {
      finish(share, total);
    } else if (share.leads()) {
      static_cast<Total*>(stage.later)[share.output * stage.parts + Index(blockIdx.y)] = total;
    }
  });
}

}  // namespace tnr::cuda

#endif
