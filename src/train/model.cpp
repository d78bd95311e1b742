#include "train/model.h"

#include "device/transfer.h"

namespace tnr {
namespace {

void check_whole(const Model& model) {
  bool whole = !model.inputs.empty() && !model.outputs.empty() &&
               model.values.size() == model.weights.size();
  for (const Value& input : model.inputs) whole = whole && is_made_by(input, "input");
  for (const Value& weight : model.weights) whole = whole && is_made_by(weight, "weight");
  if (!whole) {
    fail(ErrorKind::format, {"The model's layers and weights do not match.\n",
                             "It has been changed or damaged; fit it again."});
  }
}

void check_output(const Shape& shape) {
  bool usable = !shape.empty() && shape[0] == kObservations;
  for (int axis = 1; axis < shape.size(); ++axis)
    usable = usable && !counts_observations(shape[axis]);
  if (usable) return;
  fail(ErrorKind::shape, {"A network's output needs a row for each observation, but has the shape ",
                          describe(shape), ".\nKeep the observations on the first axis."});
}

}  // namespace

Model copy_to_device(const Model& model, Device& device) {
  check_whole(model);
  for (const Value& output : model.outputs) check_output(output.shape());
  Model copy = model;
  for (size_t i = 0; i < model.weights.size(); ++i) {
    const Type& type = model.weights[i].type();
    if (model.values[i].shape() != type.shape) {
      fail(ErrorKind::shape,
           {"Weight ", i + 1, " has the shape ", describe(model.values[i].shape()),
            ", but its layer needs ", describe(type.shape), "."});
    }
    copy.values[i] = device.empty(type);
    assign(model.values[i], copy.values[i]);
  }
  return copy;
}

Type batch_type(const Value& input, int64_t rows) {
  return {input.dtype(), input.shape().with(0, rows)};
}

int64_t count_observations(const Model& model, const Tensors& data) {
  if (data.size() != model.inputs.size()) {
    fail(ErrorKind::argument,
         {"The network has ", model.inputs.size(), " inputs, but data for ", data.size(), "."});
  }
  const int64_t rows = data[0].rank() > 0 ? data[0].shape()[0] : 0;
  for (size_t i = 0; i < data.size(); ++i) {
    const Type type = batch_type(model.inputs[i], rows);
    if (data[i].shape() == type.shape && data[i].dtype() == type.dtype) continue;
    fail(ErrorKind::shape,
         {"The network takes ", name_of(type.dtype), " data of shape ", describe(type.shape),
          ", not ", name_of(data[i].dtype()), " data of shape ", describe(data[i].shape()), "."});
  }
  return rows;
}

Values batch_placeholders(const Model& model, int64_t rows) {
  Values placeholders;
  for (const Value& input : model.inputs)
    placeholders.push_back(Value::placeholder(batch_type(input, rows)));
  return placeholders;
}

Values instantiate(const Model& model, const Values& inputs, const Values& weights,
                   const RebuildRule& rule) {
  Substitutions substitutions;
  for (size_t i = 0; i < inputs.size(); ++i) substitutions[&model.inputs[i].node()] = {inputs[i]};
  for (size_t i = 0; i < weights.size(); ++i)
    substitutions[&model.weights[i].node()] = {weights[i]};
  return rebuild(model.outputs, std::move(substitutions), rule);
}

}  // namespace tnr
