#ifndef TNR_CORE_DTYPE_H
#define TNR_CORE_DTYPE_H

#include <tnr/backend.h>

#include <cstdint>
#include <string>

namespace tnr {

// In order of promotion: the wider of two types is their maximum.
enum class DType : int32_t {
  boolean = TNR_BOOL,
  int32 = TNR_INT32,
  int64 = TNR_INT64,
  float32 = TNR_FLOAT32,
  float64 = TNR_FLOAT64
};

constexpr bool is_float(DType dtype) { return dtype >= DType::float32; }

constexpr int64_t size_of(DType dtype) {
  if (dtype == DType::boolean) return 1;
  return dtype == DType::int32 || dtype == DType::float32 ? 4 : 8;
}

const char* name_of(DType dtype);
DType dtype_named(const std::string& name);

}  // namespace tnr

#endif
