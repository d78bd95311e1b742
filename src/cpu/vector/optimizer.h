// A float32 optimizer step, in one pass over the weights.
#ifndef TNR_CPU_VECTOR_OPTIMIZER_H
#define TNR_CPU_VECTOR_OPTIMIZER_H

#include "cpu/vector/maths.h"

namespace tnr::cpu::TNR_ISA {

// Every optimizer is one rule, with or without a running mean m and mean square v.
struct UpdateRule {
  const float* gradient;
  float* weights;
  float* mean;
  float* square;
  float l2;
  float shrink;
  float mean_keeps;
  float mean_takes;
  float square_keeps;
  float square_takes;
  float rate;
  float epsilon;
};

inline UpdateRule update_rule(const tnr_call& call) {
  const auto& params = params_of<tnr_optimizer_params>(call);
  const bool adam = params.optimizer == TNR_OPTIMIZER_ADAM;
  const bool has_mean = params.optimizer != TNR_OPTIMIZER_RMSPROP && call.output_count > 1;
  const bool has_square = params.optimizer != TNR_OPTIMIZER_SGD;
  const double rate = *data_of<float>(call.inputs[1]);
  const auto step = static_cast<double>(*data_of<int64_t>(call.inputs[2]));
  // Adam's two corrections fold into the rate and epsilon.
  const double mean_bias = adam ? 1 - std::pow(params.beta1, step) : 1;
  const double root_bias = adam ? std::sqrt(1 - std::pow(params.beta2, step)) : 1;
  return {data_of<float>(call.inputs[0]),
          data_of<float>(call.outputs[0]),
          has_mean ? data_of<float>(call.outputs[1]) : nullptr,
          has_square ? data_of<float>(call.outputs[adam ? 2 : 1]) : nullptr,
          static_cast<float>(params.l2),
          static_cast<float>(1 - rate * params.decay),
          static_cast<float>(params.beta1),
          static_cast<float>(adam ? 1 - params.beta1 : 1),
          static_cast<float>(params.beta2),
          static_cast<float>(1 - params.beta2),
          static_cast<float>(rate * root_bias / mean_bias),
          static_cast<float>(params.epsilon * root_bias)};
}

TNR_INLINE Floats update_average(float* average, float keeps, Floats addition, int64_t left) {
  const Floats updated = multiply_add(load_up_to(average, left), splat(keeps), addition);
  store_up_to(average, updated, left);
  return updated;
}

TNR_INLINE void update_vector(const UpdateRule& rule, int64_t i, int64_t left) {
  const Floats w = load_up_to(rule.weights + i, left);
  const Floats g = multiply_add(w, splat(rule.l2), load_up_to(rule.gradient + i, left));
  Floats change = g;
  if (rule.mean != nullptr) {
    change = update_average(rule.mean + i, rule.mean_keeps, g * rule.mean_takes, left);
  }
  if (rule.square != nullptr) {
    const Floats v =
        update_average(rule.square + i, rule.square_keeps, g * rule.square_takes * g, left);
    change /= square_root(v) + rule.epsilon;
  }
  store_up_to(rule.weights + i, multiply_add(change, splat(-rule.rate), w * rule.shrink), left);
}

inline void update_interval(UpdateRule rule, Interval interval) {
  // The moments of a weight that gets no gradient decay through the denormal numbers, which are
  // many times slower.
  const FlushDenormals flush;
  int64_t i = interval.first;
  for (; i + kFloats <= interval.end; i += kFloats) update_vector(rule, i, kFloats);
  if (i < interval.end) update_vector(rule, i, interval.end - i);
}

inline void optimizer_step(Context& context, const tnr_call& call) {
  constexpr int64_t kBatch = 256;
  const UpdateRule rule = update_rule(call);
  const int64_t count = element_count(call.outputs[0]);
  const double work = 5 * kPassCost * static_cast<double>(count);
  share_items(context, ceil_divide(count, kBatch), work, [&](Interval batches, int) {
    update_interval(rule, {batches.first * kBatch, std::min(batches.end * kBatch, count)});
  });
}

}  // namespace tnr::cpu::TNR_ISA

#endif
