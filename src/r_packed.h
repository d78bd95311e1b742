// Small tensors kept whole in a raw vector. R then frees them like any vector, where a pointer to
// the engine's memory needs a finalizer, which costs several times a small operation.
#ifndef TNR_R_PACKED_H
#define TNR_R_PACKED_H

#include "r_boundary.h"

#include "ops/value.h"

namespace tnr::r {

// Whether the value is a few numbers on the CPU, with no history to remember.
bool is_worth_packing(const Value& value);

SEXP pack(const Tensor& tensor);
// A copy, since the engine may keep it for longer than R keeps the vector.
Tensor unpack(SEXP packed);
Type packed_type(SEXP packed);

}  // namespace tnr::r

#endif
