// Finds the arrays in a file of MXNet's (.params, or mx.nd.save), of any generation.
#ifndef TNR_IO_MXNET_ARRAYS_H
#define TNR_IO_MXNET_ARRAYS_H

#include <cstdint>
#include <string_view>
#include <vector>

#include "io/stored.h"

namespace tnr::io::mxnet {

constexpr int64_t kMostAxes = 12;
// An array takes far more memory than the four bytes that it may take in a file.
constexpr uint64_t kMostArrays = 100000;

// Row-major numbers. `bytes` points into the file, and holds exactly as many as `shape` needs.
struct Block {
  const StoredType* type = nullptr;
  std::vector<int64_t> shape;
  std::string_view bytes;
};

// A dense array has one block, and an absent one none. The values of a sparse array are followed
// by its row numbers (row-sparse), or by row offsets and column numbers (CSR). Those are unchecked.
struct Array {
  std::vector<int64_t> shape;
  std::vector<Block> blocks;
};

struct Contents {
  std::vector<Array> arrays;
  std::vector<std::string_view> names;  // none, or one for each array
};

// Damage is a format error, whose message continues "The file cannot be read: ".
Contents parse_arrays(std::string_view bytes);

}  // namespace tnr::io::mxnet

#endif
