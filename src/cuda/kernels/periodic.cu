// Periodic features of a table's numbers. Neighbouring threads take neighbouring waves.
#ifndef TNR_CUDA_KERNELS_PERIODIC_CU
#define TNR_CUDA_KERNELS_PERIODIC_CU

#include "cuda/kernels/teams.h"
#include "cuda/kernels/training.h"

namespace tnr::cuda {

// The rule of several sums at once.
template <int kCount>
struct SumsRule {
  struct Total {
    float of[kCount];
  };

  Total start() const { return {}; }
  Total join(Total a, const Total& b) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) a.of[i] += b.of[i];
    return a;
  }
};

// A team for each element of x sums over its column's waves.
template <class Index>
void periodic(const PeriodicArguments& arguments) {
  using Rule = SumsRule<kPeriodicOutputs>;
  for_each_share<Index>(arguments.stage, [&](const Share<Index>& share) {
    Index row = share.output;
    const Index first_wave = split_off(row, arguments.columns) * Index(arguments.waves.value);
    const float x = arguments.x[share.output];
    const auto own = fold_share(Rule(), share, [&](Index i) {
      const Index wave = first_wave + i;
      const float cosine = cos(x * arguments.frequency[wave] + arguments.phase[wave]);
      Rule::Total terms;
#pragma unroll
      for (int d = 0; d < kPeriodicOutputs; ++d) {
        terms.of[d] = cosine * arguments.w[wave * kPeriodicOutputs + d];
      }
      return terms;
    });
    const Rule::Total sums = team_total(Rule(), own, arguments.stage);
#pragma unroll
    for (int d = 0; d < kPeriodicOutputs; ++d) {
      if (share.leads()) arguments.y[share.output * kPeriodicOutputs + d] = sums.of[d];
    }
  });
}

// A team for each wave sums over the rows: dw, then dfrequency and dphase.
template <class Index>
void periodic_gradient(const PeriodicArguments& arguments) {
  constexpr int kFrequency = kPeriodicOutputs;
  constexpr int kPhase = kPeriodicOutputs + 1;
  using Rule = SumsRule<kPhase + 1>;
  const auto fold = [&](const Share<Index>& share) {
    const Index wave = share.output;
    const Index column = quotient(wave, arguments.waves);
    return fold_share(Rule(), share, [&](Index row) {
      const Index at = row * Index(arguments.columns.value) + column;
      const float x = arguments.x[at];
      const float angle = x * arguments.frequency[wave] + arguments.phase[wave];
      const float cosine = cos(angle);
      Rule::Total terms;
      float dcosine = 0;
#pragma unroll
      for (int d = 0; d < kPeriodicOutputs; ++d) {
        const float dy = arguments.dy[at * kPeriodicOutputs + d];
        terms.of[d] = cosine * dy;
        dcosine += dy * arguments.w[wave * kPeriodicOutputs + d];
      }
      terms.of[kPhase] = -sin(angle) * dcosine;
      terms.of[kFrequency] = terms.of[kPhase] * x;
      return terms;
    });
  };
  const auto finish = [&](const Share<Index>& share, const Rule::Total& sums) {
    if (!share.leads()) return;
#pragma unroll
    for (int d = 0; d < kPeriodicOutputs; ++d) {
      arguments.dw[share.output * kPeriodicOutputs + d] = sums.of[d];
    }
    arguments.dfrequency[share.output] = sums.of[kFrequency];
    arguments.dphase[share.output] = sums.of[kPhase];
  };
  reduce_shares<Index>(arguments.stage, Rule(), fold, finish);
}

}  // namespace tnr::cuda

#endif
