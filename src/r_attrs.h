// Operators' attributes as named R lists, typed by what each operator declares.
#ifndef TNR_R_ATTRS_H
#define TNR_R_ATTRS_H

#include "r_boundary.h"

#include "ops/op.h"

namespace tnr::r {

Attrs attrs_from_r(const Op& op, SEXP list);
// Defaults are written out, so that a saved graph does not depend on them.
SEXP attrs_to_r(const Node& node);

}  // namespace tnr::r

#endif
