#include "train/optimizer.h"

#include "ops/functions.h"

namespace tnr {
namespace {

bool try_fused_step(Queue& queue, const tnr_optimizer_params& optimizer, Operands inputs,
                    const Tensors& state) {
  const auto launch = [&](Operands outputs) {
    return queue.try_launch(TNR_KERNEL_OPTIMIZER_STEP, inputs, outputs, optimizer);
  };
  if (state.size() == 1) return launch({state[0]});
  return state.size() == 2 ? launch({state[0], state[1]}) : launch({state[0], state[1], state[2]});
}

// The next state, by the formulas of kernels.h.
Values decomposed_step(const tnr_optimizer_params& optimizer, const Value& gradient,
                       const Value& rate, const Value& step, Values state) {
  const Value g = gradient + state[0] * optimizer.l2;
  const auto averaged = [](const Value& old, const Value& seen, double beta) {
    return old * beta + seen * (1 - beta);
  };
  const auto unbiased = [&](const Value& moment, double beta) {
    return moment /
           cast(1 - apply_op("power", {scalar(beta, DType::float64), step}), moment.dtype());
  };
  Value direction = g;
  if (optimizer.optimizer == TNR_OPTIMIZER_ADAM) {
    state[1] = averaged(state[1], g, optimizer.beta1);
    state[2] = averaged(state[2], square(g), optimizer.beta2);
    direction = unbiased(state[1], optimizer.beta1) /
                (sqrt(unbiased(state[2], optimizer.beta2)) + optimizer.epsilon);
  } else if (optimizer.optimizer == TNR_OPTIMIZER_RMSPROP) {
    state[1] = averaged(state[1], square(g), optimizer.beta2);
    direction = g / (sqrt(state[1]) + optimizer.epsilon);
  } else if (state.size() > 1) {
    direction = state[1] = state[1] * optimizer.beta1 + g;
  }
  state[0] = state[0] * (1 - rate * optimizer.decay) - direction * rate;
  return state;
}

}  // namespace

int moment_count(const tnr_optimizer_params& optimizer) {
  if (optimizer.optimizer == TNR_OPTIMIZER_SGD) return optimizer.beta1 != 0 ? 1 : 0;
  return optimizer.optimizer == TNR_OPTIMIZER_ADAM ? 2 : 1;
}

void optimizer_step(Queue& queue, const tnr_optimizer_params& optimizer, const Tensor& gradient,
                    const Tensor& rate, const Tensor& step, const Tensors& state) {
  if (try_fused_step(queue, optimizer, {gradient, rate, step}, state)) return;
  const Values next = decomposed_step(optimizer, Value(gradient), Value(rate), Value(step),
                                      Values(state.begin(), state.end()));
  for (size_t i = 0; i < state.size(); ++i) queue.copy(next[i].tensor(), state[i]);
}

}  // namespace tnr
