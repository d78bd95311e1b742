// Reductions, searches for an extreme, and scans.
#ifndef TNR_CUDA_KERNELS_REDUCE_CU
#define TNR_CUDA_KERNELS_REDUCE_CU

#include "cuda/kernels/teams.h"
#include "cuda/kernels/totals.h"

namespace tnr::cuda {

// Most cards are slow in double, so a batch of floats is joined first, unless it is a product.
template <class T>
typename WideRule<T>::Total batch_total(const WideRule<T>& rule, const T (&values)[kBatch],
                                        int count) {
  if constexpr (kIsFloat<T>) {
    if (rule.function != TNR_REDUCE_PRODUCT) {
      Fault never = Fault::none;
      T total = values[0];
#pragma unroll
      for (int k = 1; k < kBatch; ++k) {
        if (k < count) total = reduce_elements(rule.function, total, values[k], never);
      }
      return rule.of(total);
    }
  }
  auto total = rule.of(values[0]);
#pragma unroll
  for (int k = 1; k < kBatch; ++k) {
    if (k < count) total = rule.join(total, rule.of(values[k]));
  }
  return total;
}

// Loads the elements from `first` to `end`, `step` apart, that fit a batch; returns their number.
template <class T, class Index>
int load_batch(const T* x, const Axes<1>& axes, Index first, Index end, int step,
               T (&values)[kBatch]) {
  int count = 0;
#pragma unroll
  for (int k = 0; k < kBatch; ++k) {
    if (first + k * step >= end) continue;
    values[k] = x[offsets_at(axes, first + k * step).of[0]];
    count = k + 1;
  }
  return count;
}

template <class T, class Index>
const T* first_element(const ReduceArguments& arguments, Index output) {
  return static_cast<const T*>(arguments.x) + offsets_at(arguments.kept, output).of[0];
}

template <class T, class Index>
void reduce(const ReduceArguments& arguments) {
  const WideRule<T> rule{arguments.function};
  const auto fold = [&](const Share<Index>& share) {
    const T* x = first_element<T>(arguments, share.output);
    auto total = rule.start();
#pragma unroll 1
    for (Index i = share.begin + share.member; i < share.end; i += kBatch * share.size) {
      T values[kBatch] = {};
      const int count = load_batch(x, arguments.folded, i, share.end, share.size, values);
      total = rule.join(total, batch_total(rule, values, count));
    }
    return total;
  };
  reduce_shares<Index>(arguments.stage, rule, fold, [&](const Share<Index>& share, auto total) {
    if (!share.leads()) return;
    Fault fault = Fault::none;
    const Index at = offsets_at(arguments.kept, share.output).of[1];
    static_cast<T*>(arguments.y.data)[at] = rule.result(total, fault);
    note_any(arguments.fault, fault);
  });
}

template <class T, class Index>
void find_extreme(const ReduceArguments& arguments) {
  const int direction = arguments.function == TNR_REDUCE_MIN ? TNR_ASCENDING : TNR_DESCENDING;
  const Index step = Index(arguments.folded.strides[0][0]);
  const FirstRanked rule{};
  const auto fold = [&](const Share<Index>& share) {
    const T* x = first_element<T>(arguments, share.output);
    return fold_share(rule, share, [&](Index i) {
      return Ranked{sort_key(x[i * step], direction), i};
    });
  };
  reduce_shares<Index>(arguments.stage, rule, fold, [&](const Share<Index>& share, Ranked best) {
    if (!share.leads()) return;
    write_index(arguments.y, offsets_at(arguments.kept, share.output).of[1], best.place);
  });
}

// A team goes along its part of a lane, each member taking a batch of neighbours at a time. The
// totals of earlier parts come from a launch of `reduce`.
template <class T, class Index>
void scan(const ReduceArguments& arguments) {
  const Stage& stage = arguments.stage;
  const WideRule<T> rule{arguments.function};
  Fault fault = Fault::none;
  for_each_share<Index>(stage, [&](const Share<Index>& share) {
    const T* x = first_element<T>(arguments, share.output);
    T* y = static_cast<T*>(arguments.y.data) + offsets_at(arguments.kept, share.output).of[1];
    auto carried = rule.start();
    if (blockIdx.y > 0) {
      carried = team_total(rule, fold_earlier(rule, stage, share, int(blockIdx.y)), stage);
    }
#pragma unroll 1
    for (Index done = 0; done < Index(stage.part_length); done += kBatch * share.size) {
      const Index first = share.begin + done + kBatch * share.member;
      T values[kBatch] = {};
      const int count = load_batch(x, arguments.folded, first, share.end, 1, values);
      typename WideRule<T>::Total running[kBatch];
      auto own = rule.start();
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (k < count) own = rule.join(own, rule.of(values[k]));
        running[k] = own;
      }
      const auto team = join_team(rule, own, stage.size_bits, stage.step_bits);
      const auto before = rule.join(carried, team.before);
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (k >= count) continue;
        y[(first + k) * Index(arguments.y_step)] =
            rule.result(rule.join(before, running[k]), fault);
      }
      carried = rule.join(carried, team.all);
    }
  });
  note_any(arguments.fault, fault);
}

}  // namespace tnr::cuda

#endif
