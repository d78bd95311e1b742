// R's rules for missing values, which are NaN in floats, written with the ordinary operators.
#ifndef TNR_OPS_MISSING_H
#define TNR_OPS_MISSING_H

#include "ops/op.h"

namespace tnr {

// Waits for the tensor's device. A value that has no numbers yet has no NaN.
bool has_nan(const Value& value);

// The only element of a tensor.
double number_in(const Value& value);

struct Answer {
  Values results;
  // The result is a logical with missing elements, which no bool can hold. It is 0, 1 and NaN.
  bool is_logical = false;
};

// As apply_all(), but comparisons, logic and `where` follow R's three-valued logic. Where the
// numbers are not known yet, a logical is a bool that fails if it is ever needed with a missing
// element. Operators that can give R's answer look behind it, and so do not need it.
Answer apply_with_missing(const Op& op, Values inputs, const Attrs& attrs);

// An operator's gradients, to which a missing result adds nothing unless it was used. The plain
// rules would give 0 * NaN there.
Values gradients_past_missing(const Backward& backward);

}  // namespace tnr

#endif
