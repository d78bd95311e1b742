// Tensors and symbols as R objects. R/engine.R says how they look from there.
#ifndef TNR_R_VALUES_H
#define TNR_R_VALUES_H

#include "r_boundary.h"

#include "ops/value.h"

namespace tnr::r {

void register_value_classes(DllInfo* library);

bool is_value(SEXP object);
SEXP wrap_value(const Value& value);
// For results that are likely to be dropped soon: cheaper to make, and a little dearer to use.
SEXP wrap_passing_value(const Value& value);
SEXP wrap_values(const Values& values);
// A plain R array becomes a CPU tensor of its default type.
Value unwrap_value(SEXP object);
Values unwrap_values(SEXP list);

// Refuses a value that is part of an open gradient. Every way out of the engine goes through this,
// since what leaves it would count as a constant.
const Value& untracked(const Value& value);

// These refuse that too, and a symbol or a placeholder, which has no numbers.
Tensor numbers_of(const Value& value);
Tensors unwrap_tensors(SEXP list);

}  // namespace tnr::r

#endif
