// A network's leaves and labels, and its sources of chance.
#include <algorithm>

#include "ops/functions.h"
#include "ops/registry.h"
#include "ops/rules.h"

namespace tnr {
namespace {

Type declared_type(const Call& call, const Shape& leading) {
  const Type type{call.dtype("dtype"), leading + call.integers("shape")};
  if (std::any_of(type.shape.begin(), type.shape.end(),
                  [](int64_t extent) { return extent < 0; })) {
    fail(ErrorKind::shape, {"A shape cannot have negative extents."});
  }
  static_cast<void>(type.shape.count());  // refuses a shape that overflows
  return type;
}

Types random_types(const Call& call) {
  expect_shape(call, 0, {2}, "a key");
  if (call[0].dtype() != DType::int64 || !is_float(call.dtype("dtype"))) {
    fail(ErrorKind::argument, {"Random numbers are floats, made from an int64 key."});
  }
  return {declared_type(call, {})};
}

Tensors run_random(const Run& run) {
  const Tensor key = run.queue.dense(run.tensor(0));
  const Tensor y = run.queue.empty(run.types[0]);
  const tnr_random_params params{run.flag("normal") ? TNR_NORMAL : TNR_UNIFORM,
                                 static_cast<unsigned int>(run.integer("stream"))};
  run.queue.launch(TNR_KERNEL_RANDOM, {key}, {y}, params);
  return {y};
}

Values unchanged(const Call& call) { return {call[0]}; }

Values dropout_in_training(const Call& call, TrainingScope& scope) {
  const double rate = call.number("rate");
  if (rate <= 0) return unchanged(call);
  const Value kept = scope.uniform(call[0].type()) - rate;
  return {gate(call[0] * (1 / (1 - rate)), kept)};
}

Op& add_declaration(OpList& ops, const char* name, int inputs) {
  return ops.add(name, inputs)
      .needs(AttrKind::integers, "shape")
      .takes(AttrKind::dtype, {"dtype", DType::float32})
      .without_gradient();
}

}  // namespace

void add_network_ops(OpList& ops) {
  const Attr no_name{"name", std::string()};
  // An `open` input takes sequences of any length, for which its first extent stands in.
  // `lengths_of` is the number of the input whose lengths this one holds, or 0.
  add_declaration(ops, "input", 0)
      .takes(AttrKind::text, no_name)
      .takes(AttrKind::flag, {"open", false})
      .takes(AttrKind::integer, {"lengths_of", 0})
      .shaped([](const Call& c) { return Types{declared_type(c, {kObservations})}; });
  // `init` and `spread` say how the weight starts; whoever fits the network makes the numbers.
  // `rate` multiplies its learning rate. A `frozen` weight was trainable, and can be so again.
  add_declaration(ops, "weight", 0)
      .takes(AttrKind::text, no_name)
      .takes(AttrKind::text, {"init", std::string("zeros")})
      .takes(AttrKind::number, {"spread", 0.0})
      .takes(AttrKind::flag, {"trainable", true})
      .takes(AttrKind::flag, {"decay", true})
      .takes(AttrKind::number, {"rate", 1.0})
      .takes(AttrKind::flag, {"frozen", false})
      .shaped([](const Call& c) { return Types{declared_type(c, {})}; });
  add_declaration(ops, "random", 1)
      .indexed_by(0)
      .takes(AttrKind::flag, {"normal", false})
      .takes(AttrKind::integer, {"stream", 0})
      .shaped(random_types)
      .runs(run_random);
  ops.add("layer", 1)
      .needs(AttrKind::text, "kind")
      .takes(AttrKind::text, no_name)
      .takes(AttrKind::text, {"detail", std::string()})
      .shaped(like_first_input)
      .decomposes(unchanged);
  // Notes for whoever fits the network: a weight's starting values, and the axes of an input that
  // follow the data. A fit's graph has neither.
  ops.add("starts_at", 2).shaped(like_first_input).decomposes(unchanged);
  ops.add("any_size", 1)
      .needs(AttrKind::axes, "axes")
      .shaped(like_first_input)
      .decomposes(unchanged);
  ops.add("dropout", 1)
      .promotes(Promotion::floating)
      .needs(AttrKind::number, "rate")
      .shaped(like_first_input)
      .decomposes(unchanged)
      .trains(dropout_in_training);
}

}  // namespace tnr
