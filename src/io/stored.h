// Numbers as files hold them: little-endian, like every processor that R runs on today.
#ifndef TNR_IO_STORED_H
#define TNR_IO_STORED_H

#include <cstdint>
#include <string>

#include "core/dtype.h"

namespace tnr::io {

struct StoredType {
  const char* name;
  int64_t size;
  DType decoded;  // the nearest of tnr's types
  DType encoded;  // the type that `encode` reads
  // Neither needs the file's bytes to be aligned. A number that does not fit is a data error.
  void (*decode)(const void* bytes, int64_t count, void* numbers);
  void (*encode)(const void* numbers, int64_t count, void* bytes);
};

// "f16", "bf16", "f32", "f64", "i8" to "i64", "u8" to "u64", or "bool".
const StoredType& stored_type(const std::string& name);

}  // namespace tnr::io

#endif
