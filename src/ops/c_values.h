// The plain structs of api.h, checked and converted to the engine's types, and back.
#ifndef TNR_OPS_C_VALUES_H
#define TNR_OPS_C_VALUES_H

#include <tnr/api.h>

#include "ops/op.h"

struct tnr_tensor {
  tnr::Value value;
};

namespace tnr {

[[noreturn]] void refuse_null(const char* name);

template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return pointer;
}

// Copies a struct that starts with its size. A later version's fields must be unused.
void copy_sized(void* to, size_t room, const void* from, size_t least, const char* name);

// `least` is the struct's size in the first version that had it.
template <class Struct>
Struct sized_from_c(const Struct* given, size_t least, const char* name) {
  Struct copy{};
  copy_sized(&copy, sizeof copy, not_null(given, name), least, name);
  return copy;
}

DType dtype_from_c(int32_t dtype);
Type type_from_c(const tnr_type& type);
tnr_type type_to_c(const Type& type);

Attr attr_from_c(const Op& op, const tnr_attr& attr);
// All of a custom operator's attributes. They point into the call's and the operator's.
std::vector<tnr_attr> attrs_to_c(const Call& call);

}  // namespace tnr

#endif
