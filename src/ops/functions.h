// Short names for applying operators, so that rules read as formulas.
#ifndef TNR_OPS_FUNCTIONS_H
#define TNR_OPS_FUNCTIONS_H

#include "ops/apply.h"

namespace tnr {

// Literals. A full one takes the memory of one number.
Value scalar(double value, DType dtype);
Value full(const Type& type, double value);
// 0, 1, 2, ... as int64, along one axis of a tensor whose other extents are 1.
Value positions(int rank, int axis, int64_t count);

Value operator-(const Value& x);
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);
// The number takes the value's type.
Value operator+(const Value& a, double b);
Value operator-(const Value& a, double b);
Value operator*(const Value& a, double b);
Value operator/(const Value& a, double b);
Value operator-(double a, const Value& b);
Value operator/(double a, const Value& b);

Value exp(const Value& x);
Value log(const Value& x);
Value sqrt(const Value& x);
Value square(const Value& x);
Value cast(const Value& x, DType dtype);
Value equal(const Value& a, const Value& b);
Value equal(const Value& a, double b);
Value less(const Value& a, const Value& b);
Value where(const Value& condition, const Value& a, const Value& b);
Value where(const Value& condition, double a, const Value& b);
Value where(const Value& condition, const Value& a, double b);
// `x` where `switch_on` is above zero, else zero.
Value gate(const Value& x, const Value& switch_on);

// Row-major.
Value reshape(const Value& x, const Shape& shape);
// A matrix with x's last axis as its columns.
Value as_rows(const Value& x);
// A vector laid along the last of `rank` axes.
Value as_last_axis(const Value& vector, int rank);
Value permute(const Value& x, const Dims& axes);
// Swaps the last two axes.
Value transpose(const Value& x);
Value broadcast(const Value& x, const Shape& shape);
Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t step = 1);
Value concat(const Values& parts, int axis);

// These keep the reduced axes, with extent 1.
Value sum(const Value& x, const Dims& axes);
Value mean(const Value& x, const Dims& axes);
// Sums over the axes along which `shape` was broadcast to x's.
Value sum_to(const Value& x, const Shape& shape);

Value matmul(const Value& a, const Value& b);
Value gather(const Value& x, const Value& index, int axis);
// Zeros of this shape, with `values` added at `index`.
Value scatter_sum(const Shape& shape, const Value& index, const Value& values, int axis);

}  // namespace tnr

#endif
