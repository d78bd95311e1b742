// The types that R's arrays and integer tensors take when they meet, and whose rules apply.
#ifndef TNR_R_OPERANDS_H
#define TNR_R_OPERANDS_H

#include "r_boundary.h"

#include "ops/op.h"

namespace tnr::r {

// Tensors follow R's rules for integers and missing values. Networks keep the engine's own, and so
// does everything inside with_ieee().
bool follows_r(const Values& values);

// An R array's default type: float64 where float32 would overflow.
DType type_to_hold(SEXP array);

// An operator's inputs, from a list of values and R arrays.
Values operands(const Op& op, SEXP list);

}  // namespace tnr::r

#endif
