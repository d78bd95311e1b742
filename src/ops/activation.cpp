// Activations that are built from simpler operators.
#include "ops/functions.h"
#include "ops/registry.h"
#include "ops/rules.h"

namespace tnr {
namespace {

constexpr double kRootHalf = 0.7071067811865476;
// The fixed point of Klambauer and others (2017).
constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;

Value is_positive(const Value& x) { return less(scalar(0, x.dtype()), x); }

Value elu(const Value& x, double alpha) {
  const Value positive = is_positive(x);
  return where(positive, x, apply_op("expm1", {where(positive, 0, x)}) * alpha);
}

// Scores less their maximum, which cannot overflow in exp().
Value shifted_scores(const Call& call) {
  const Dims axes{call.axis()};
  if (call[0].shape().count() == 0) return call[0];
  return call[0] - apply_op("max", {call[0]}, {{"axes", axes}, {"keep", true}});
}

Values softmax(const Call& call) {
  const Value weights = exp(shifted_scores(call));
  return {weights / sum(weights, {call.axis()})};
}

Values log_softmax(const Call& call) {
  const Value scores = shifted_scores(call);
  return {scores - log(sum(exp(scores), {call.axis()}))};
}

Values softmax_gradient(const Backward& b) {
  return {b.result() * (b.slope() - sum(b.slope() * b.result(), {b.axis()}))};
}

Values log_softmax_gradient(const Backward& b) {
  return {b.slope() - exp(b.result()) * sum(b.slope(), {b.axis()})};
}

}  // namespace

void add_activation_ops(OpList& ops) {
  const auto add = [&](const char* name) -> Op& {
    return ops.add(name, 1).promotes(Promotion::floating);
  };
  add("silu").decomposes([](const Call& c) { return Values{c[0] * apply_op("sigmoid", {c[0]})}; });
  add("gelu").decomposes([](const Call& c) {
    return Values{(apply_op("erf", {c[0] * kRootHalf}) + 1) * (c[0] * 0.5)};
  });
  add("selu").decomposes([](const Call& c) { return Values{elu(c[0], kSeluAlpha) * kSeluScale}; });
  add("elu").takes(AttrKind::number, {"alpha", 1.0}).decomposes([](const Call& c) {
    return Values{elu(c[0], c.number("alpha"))};
  });
  add("leaky_relu").takes(AttrKind::number, {"slope", 0.01}).decomposes([](const Call& c) {
    return Values{where(is_positive(c[0]), c[0], c[0] * c.number("slope"))};
  });
  add("softmax").needs(AttrKind::axis, "axis").decomposes(softmax).differentiates(softmax_gradient);
  add("log_softmax")
      .needs(AttrKind::axis, "axis")
      .decomposes(log_softmax)
      .differentiates(log_softmax_gradient);
}

}  // namespace tnr
