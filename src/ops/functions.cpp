#include "ops/functions.h"

#include <utility>

#include "device/devices.h"
#include "ops/registry.h"

namespace tnr {

Value scalar(double value, DType dtype) { return full({dtype, {}}, value); }

Value full(const Type& type, double value) {
  return Value::literal(cpu_device().full({type.dtype, {}}, value).expanded(type.shape));
}

Value positions(int rank, int axis, int64_t count) {
  const Tensor vector = cpu_device().empty({DType::int64, {count}});
  cpu_device().launch(TNR_KERNEL_IOTA, {}, {vector});
  return Value::literal(*vector.reshaped(Shape::filled(rank, 1).with(axis, count)));
}

Value operator-(const Value& x) { return apply_op("negate", {x}); }
Value operator+(const Value& a, const Value& b) { return apply_op("add", {a, b}); }
Value operator-(const Value& a, const Value& b) { return apply_op("subtract", {a, b}); }
Value operator*(const Value& a, const Value& b) { return apply_op("multiply", {a, b}); }
Value operator/(const Value& a, const Value& b) { return apply_op("divide", {a, b}); }
Value operator+(const Value& a, double b) { return a + scalar(b, a.dtype()); }
Value operator-(const Value& a, double b) { return a - scalar(b, a.dtype()); }
Value operator*(const Value& a, double b) { return a * scalar(b, a.dtype()); }
Value operator/(const Value& a, double b) { return a / scalar(b, a.dtype()); }
Value operator-(double a, const Value& b) { return scalar(a, b.dtype()) - b; }
Value operator/(double a, const Value& b) { return scalar(a, b.dtype()) / b; }

Value exp(const Value& x) { return apply_op("exp", {x}); }
Value log(const Value& x) { return apply_op("log", {x}); }
Value sqrt(const Value& x) { return apply_op("sqrt", {x}); }
Value square(const Value& x) { return apply_op("square", {x}); }

Value cast(const Value& x, DType dtype) {
  return x.dtype() == dtype ? x : apply_op("cast", {x}, {{"dtype", dtype}});
}

Value equal(const Value& a, const Value& b) { return apply_op("equal", {a, b}); }
Value equal(const Value& a, double b) { return equal(a, scalar(b, a.dtype())); }
Value less(const Value& a, const Value& b) { return apply_op("less", {a, b}); }

Value where(const Value& condition, const Value& a, const Value& b) {
  return apply_op("where", {condition, a, b});
}

Value where(const Value& condition, double a, const Value& b) {
  return where(condition, scalar(a, b.dtype()), b);
}

Value where(const Value& condition, const Value& a, double b) {
  return where(condition, a, scalar(b, a.dtype()));
}

Value gate(const Value& x, const Value& switch_on) { return apply_op("gate", {x, switch_on}); }

Value reshape(const Value& x, const Shape& shape) {
  return x.shape() == shape ? x : apply_op("reshape", {x}, {{"shape", shape}});
}

Value as_rows(const Value& x) {
  return reshape(x, {x.shape().range(0, x.rank() - 1).count(), x.shape().back()});
}

Value as_last_axis(const Value& vector, int rank) {
  return reshape(vector, Shape::filled(rank - 1, 1) + Shape{vector.shape().count()});
}

Value permute(const Value& x, const Dims& axes) {
  return apply_op("permute", {x}, {{"axes", axes}});
}

Value transpose(const Value& x) {
  Dims axes = Dims::sequence(x.rank());
  std::swap(axes[x.rank() - 2], axes[x.rank() - 1]);
  return permute(x, axes);
}

Value broadcast(const Value& x, const Shape& shape) {
  return x.shape() == shape ? x : apply_op("broadcast", {x}, {{"shape", shape}});
}

Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t step) {
  return apply_op("slice", {x},
                  {{"axis", axis}, {"start", start}, {"count", count}, {"step", step}});
}

Value concat(const Values& parts, int axis) {
  return apply_all(op_named("concat"), parts, {{"axis", axis}})[0];
}

Value sum(const Value& x, const Dims& axes) {
  return apply_op("sum", {x}, {{"axes", axes}, {"keep", true}});
}

Value mean(const Value& x, const Dims& axes) {
  return apply_op("mean", {x}, {{"axes", axes}, {"keep", true}});
}

Value sum_to(const Value& x, const Shape& shape) {
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] != (axis < shape.size() ? shape[axis] : 1)) axes.push_back(axis);
  }
  return reshape(axes.empty() ? x : sum(x, axes), shape);
}

Value matmul(const Value& a, const Value& b) { return apply_op("matmul", {a, b}); }

Value gather(const Value& x, const Value& index, int axis) {
  return apply_op("gather", {x, index}, {{"axis", axis}});
}

Value scatter_sum(const Shape& shape, const Value& index, const Value& values, int axis) {
  return apply_op("scatter", {full({values.dtype(), shape}, 0), index, values},
                  {{"axis", axis}, {"add", true}});
}

}  // namespace tnr
