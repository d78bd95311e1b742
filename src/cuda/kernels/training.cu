// The loss of a classifier, and the update of the weights.
#ifndef TNR_CUDA_KERNELS_TRAINING_CU
#define TNR_CUDA_KERNELS_TRAINING_CU

#include "cuda/kernels/teams.h"
#include "cuda/kernels/training.h"

namespace tnr::cuda {

template <class Index>
void softmax(const SoftmaxArguments& arguments) {
  const Stage& stage = arguments.stage;
  const Plainly<float, TNR_REDUCE_MAX> maximum{};
  const Plainly<float, TNR_REDUCE_SUM> addition{};
  for_each_share<Index>(stage, [&](const Share<Index>& share) {
    const Index row = share.output * Index(stage.length);
    const float* x = arguments.x + row;
    const float largest =
        team_total(maximum, fold_share(maximum, share, [&](Index i) { return x[i]; }), stage);
    const auto odds = [&](Index i) { return exp(x[i] - largest); };
    const float sum = team_total(addition, fold_share(addition, share, odds), stage);
    map_share(share, odds, [&](Index i, float value) { arguments.result[row + i] = value / sum; });
  });
}

template <class Index>
void softmax_gradient(const SoftmaxArguments& arguments) {
  const Stage& stage = arguments.stage;
  const Plainly<float, TNR_REDUCE_SUM> addition{};
  for_each_share<Index>(stage, [&](const Share<Index>& share) {
    const Index row = share.output * Index(stage.length);
    const float* y = arguments.x + row;
    const float* dy = arguments.dy + row;
    const auto weighted = [&](Index i) { return dy[i] * y[i]; };
    const float mean = team_total(addition, fold_share(addition, share, weighted), stage);
    const auto dx = [&](Index i) { return y[i] * (dy[i] - mean); };
    map_share(share, dx, [&](Index i, float value) { arguments.result[row + i] = value; });
  });
}

template <class Index>
void cross_entropy(const CrossEntropyArguments& arguments) {
  const Stage& stage = arguments.stage;
  const Plainly<float, TNR_REDUCE_MAX> maximum{};
  const Plainly<float, TNR_REDUCE_SUM> addition{};
  for_each_share<Index>(stage, [&](const Share<Index>& share) {
    const Index row = share.output * Index(stage.length);
    const float* x = arguments.scores + row;
    const int label = arguments.labels[share.output];
    const float largest =
        team_total(maximum, fold_share(maximum, share, [&](Index i) { return x[i]; }), stage);
    const auto odds = [&](Index i) { return exp(x[i] - largest); };
    const float sum = team_total(addition, fold_share(addition, share, odds), stage);
    const float inverse = 1 / sum;
    map_share(share, odds, [&](Index i, float value) {
      arguments.slopes[row + i] = value * inverse - (i == label ? 1.F : 0.F);
    });
    if (!share.leads()) return;
    const bool known = label >= 0 && label < stage.length;
    if (!known) note_fault(arguments.fault, kBadClass, label, stage.length);
    arguments.loss[share.output] = known ? log(sum) + (largest - x[label]) : 0.F;
  });
}

// 1 - keeps^step, with its digits kept where `keeps` is near 1.
inline float average_bias(const RunningAverage& average, long long step) {
  return -expm1(float(step) * average.log_keeps);
}

template <class Index>
void optimizer_step(const OptimizerArguments& arguments) {
  const RunningAverage& mean = arguments.mean;
  const RunningAverage& square = arguments.square;
  float rate = *arguments.rate;
  float epsilon = arguments.epsilon;
  const float shrink = 1 - rate * arguments.decay;
  if (arguments.corrects_bias) {
    // Adam's two corrections fold into the rate and epsilon.
    const float root_bias = sqrt(average_bias(square, *arguments.step));
    rate *= root_bias / average_bias(mean, *arguments.step);
    epsilon *= root_bias;
  }
  for_each_item<Index>(arguments.count, [&](Index i) {
    const float w = arguments.weights[i];
    const float old_mean = mean.values != nullptr ? mean.values[i] : 0.F;
    const float old_square = square.values != nullptr ? square.values[i] : 0.F;
    const float g = arguments.gradient[i] + arguments.l2 * w;
    float change = g;
    if (mean.values != nullptr) {
      change = mean.keeps * old_mean + mean.takes * g;
      mean.values[i] = change;
    }
    if (square.values != nullptr) {
      const float v = square.keeps * old_square + square.takes * g * g;
      square.values[i] = v;
      change /= sqrt(v) + epsilon;
    }
    arguments.weights[i] = w * shrink - rate * change;
  });
}

}  // namespace tnr::cuda

#endif
