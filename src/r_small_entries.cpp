// The commonest cases of indexing and summarising, where R's own checks would cost many times the
// work. Each gives NULL for any other case, and so leaves all the messages to R.
#include "r_entries.h"

#include <cmath>
#include <optional>

#include "ops/functions.h"
#include "r_arrays.h"
#include "r_values.h"

namespace tnr::r::entry {
namespace {

struct Range {
  int64_t start, count, step;
};

// TRUE, or evenly spaced whole numbers from 1 to `extent`.
std::optional<Range> range_from_r(SEXP index, int64_t extent) {
  if (Rf_isObject(index) || (ALTREP(index) && is_value(index))) return {};
  const int type = TYPEOF(index);
  const R_xlen_t count = Rf_xlength(index);
  if (type == LGLSXP && count == 1 && LOGICAL_ELT(index, 0) == TRUE) return Range{0, extent, 1};
  if ((type != INTSXP && type != REALSXP) || count == 0) return {};
  Range range{0, count, 1};
  for (R_xlen_t i = 0; i < count; ++i) {
    const double number = type == INTSXP ? INTEGER_ELT(index, i) : REAL_ELT(index, i);
    if (number != std::trunc(number) || number < 1 || number > static_cast<double>(extent))
      return {};
    const int64_t position = static_cast<int64_t>(number) - 1;
    if (i == 0) range.start = position;
    if (i == 1) range.step = position - range.start;
    if (range.step == 0 || position != range.start + i * range.step) return {};
  }
  return range;
}

}  // namespace

SEXP view(SEXP x, SEXP subscripts, SEXP drop) {
  const Value source = unwrap_value(x);
  if (!source.has_data() || source.rank() == 0 || source.rank() != list_length(subscripts))
    return R_NilValue;
  Value value = source;
  Tensor tensor = source.tensor();
  Shape shape;
  for (int axis = 0; axis < source.rank(); ++axis) {
    const auto range = range_from_r(VECTOR_ELT(subscripts, axis), source.shape()[axis]);
    if (!range) return R_NilValue;
    if (range->count != 1 || Rf_asLogical(drop) == FALSE) shape.push_back(range->count);
    if (range->count == source.shape()[axis] && range->step == 1) continue;
    if (source.tracked()) value = slice(value, axis, range->start, range->count, range->step);
    tensor = tensor.sliced(axis, range->start, range->count, range->step);
  }
  if (shape.empty()) shape = {1};
  return wrap_passing_value(source.tracked() ? reshape(value, shape)
                                             : Value(queue_of(tensor).reshape(tensor, shape)));
}

SEXP reduce(SEXP name, SEXP x) {
  const Value value = unwrap_value(x);
  if (!value.has_data() || value.shape().count() == 0) return R_NilValue;
  return wrap_passing_value(
      apply_op(string_from_r(name), {value}, {{"axes", Dims::sequence(value.rank())}}));
}

}  // namespace tnr::r::entry
