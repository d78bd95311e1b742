#include "train/training_step.h"

#include <array>

#include "device/transfer.h"
#include "graph/gradient.h"
#include "graph/recorder.h"
#include "ops/functions.h"
#include "train/optimizer.h"

namespace tnr {
namespace {

bool weight_flag(const Value& weight, const char* name) {
  const Node& node = weight.node();
  return Call{*node.op, node.inputs, node.attrs}.flag(name);
}

// One step as a graph: from the leaves to the trainable weights' gradients, and to the next
// value of every other tensor that changes.
class StepGraph final : public TrainingScope {
 public:
  StepGraph(const TrainingState& state, int64_t rows)
      : inputs(batch_placeholders(state.model, rows)),
        key(Value::placeholder(state.key.type())),
        totals(Value::placeholder(state.totals.type())),
        next_key_(key + positions(1, 0, 2)),
        step_(reshape(slice(next_key_, 0, 1, 1), {})) {
    const Model& model = state.model;
    Values variables;
    for (size_t i = 0; i < model.weights.size(); ++i) {
      if (!weight_flag(model.weights[i], "trainable")) continue;
      trained.push_back(i);
      variables.push_back(model.weights[i]);
    }
    GradientTape tape(variables);
    Values weights = model.weights;
    for (size_t i = 0; i < trained.size(); ++i) weights[trained[i]] = tape.variables()[i];
    const Values outputs =
        instantiate(model, inputs, weights, [&](const Node& node, const Values& operands) {
          const Op& op = *node.op;
          return op.in_training != nullptr ? op.in_training({op, operands, node.attrs}, *this)
                                           : inlined_node(node, operands);
        });
    if (!trained.empty() && !outputs[0].tracked()) {
      fail(ErrorKind::argument, {"No gradient reaches the network's weights, so it cannot learn.\n",
                                 "End it with numbers that vary smoothly, not with a comparison."});
    }
    gradients = tape.gradients(mean(outputs[0], Dims::sequence(outputs[0].rank())));

    Values sums;
    for (const Value& output : outputs)
      sums.push_back(sum(cast(reshape(output, {rows}), DType::float64), {0}));
    update(totals, totals + (sums.size() == 1 ? sums[0] : concat(sums, 0)));
    update(key, next_key_);
  }

  Value uniform(const Type& type) override {
    return apply_op("random", {next_key_},
                    {{"shape", type.shape}, {"dtype", type.dtype}, {"stream", draws_++}});
  }
  Value step() override { return step_; }
  void update(const Value& weight, const Value& next) override {
    updated.push_back(weight);
    next_values.push_back(next);
  }

  Values inputs;
  Value key, totals;
  std::vector<size_t> trained;
  Values gradients;
  Values updated, next_values;

 private:
  Value next_key_, step_;
  int draws_ = 0;
};

Tensor as_vector(Queue& queue, const Tensor& tensor) {
  return queue.reshape(queue.dense(tensor), {tensor.count()});
}

void record_update(Recorder& recorder, const TrainingState& state, size_t weight,
                   const Tensor& gradient, const Tensor& step) {
  tnr_optimizer_params optimizer = state.optimizer;
  if (!weight_flag(state.model.weights[weight], "decay")) optimizer.l2 = optimizer.decay = 0;
  Tensors changed{as_vector(recorder, recorder.variable(state.model.values[weight]))};
  for (const Tensor& moment : state.moments[weight]) changed.push_back(recorder.variable(moment));
  const Value rate = cast(Value(recorder.variable(state.rate)), gradient.dtype());
  optimizer_step(recorder, optimizer, gradient, rate.tensor(), step, changed);
}

}  // namespace

TrainingState::TrainingState(const Model& start, const tnr_optimizer_params& optimizer,
                             int64_t seed, Device& device)
    : model(copy_to_device(start, device)),
      optimizer(optimizer),
      key(device.empty({DType::int64, {2}})),
      rate(device.full({DType::float32, {}}, 0)),
      totals(device.full({DType::float64, {static_cast<int64_t>(model.outputs.size())}}, 0)) {
  for (const Value& output : model.outputs) {
    if (output.shape().count() == kObservations) continue;
    fail(ErrorKind::shape, {"A loss needs one number for each observation, but has the shape ",
                            describe(output.shape()), "."});
  }
  for (const Value& weight : model.weights) {
    Tensors& own = moments.emplace_back();
    const int count = weight_flag(weight, "trainable") ? moment_count(optimizer) : 0;
    for (int i = 0; i < count; ++i)
      own.push_back(device.full({weight.dtype(), {weight.shape().count()}}, 0));
  }
  const std::array<int64_t, 2> first_key{seed, 0};
  assign(borrow(first_key.data(), key.type(), {0}), key);
}

Program plan_training_step(const TrainingState& state, int64_t rows,
                           const std::shared_ptr<Arena>& arena) {
  StepGraph graph(state, rows);
  Recorder recorder(arena);
  const Values leaves =
      joined(joined(graph.inputs, state.model.weights), {graph.key, graph.totals});
  Tensors tensors;
  for (const Value& input : graph.inputs)
    tensors.push_back(recorder.input(input.type(), row_major(input.rank())));
  for (const Tensor& tensor : joined(state.model.values, {state.key, state.totals})) {
    tensors.push_back(recorder.variable(tensor));
  }
  Tensors results = recorder.evaluate(
      joined(joined(graph.gradients, graph.next_values), {graph.step()}), leaves, tensors);

  const size_t trained = graph.trained.size();
  for (size_t i = 0; i < trained; ++i) results[i] = as_vector(recorder, results[i]);
  for (size_t i = 0; i < trained; ++i)
    record_update(recorder, state, graph.trained[i], results[i], results.back());
  const Tensors targets = recorder.evaluate(graph.updated, leaves, tensors);
  for (size_t i = 0; i < targets.size(); ++i) recorder.copy(results[trained + i], targets[i]);
  return recorder.finish({});
}

}  // namespace tnr
