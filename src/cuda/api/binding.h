// NVIDIA's libraries are reached through tables of function pointers, declared here without
// NVIDIA's headers. tests/device/toolkit compares every line with the real ones.
//
// Each library lists its constants as X(name, value), and its functions as
// X(name, suffix of the exported symbol, result, (parameters)). Enumerations pass as int.
#ifndef TNR_CUDA_API_BINDING_H
#define TNR_CUDA_API_BINDING_H

#include <cstddef>
#include <cstdint>

namespace tnr::cuda {

// Any of NVIDIA's opaque objects.
using Handle = struct Opaque*;

template <class Signature>
using Pointer = Signature*;

}  // namespace tnr::cuda

#define TNR_DECLARE_CONSTANT(name, value) constexpr int k##name = (value);
#define TNR_DECLARE_FUNCTION(name, suffix, result, parameters) \
  Pointer<result parameters> name = nullptr;  // NOLINT(bugprone-macro-parentheses)

#endif
