#include "cpu/context.h"

#include <utility>

#include "cpu/blocks.h"

namespace tnr::cpu {

Scratch::Scratch(Scratch&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}

Scratch& Scratch::operator=(Scratch&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Scratch::~Scratch() { release_block(data_, bytes_); }

void* Scratch::reserve(size_t bytes) {
  if (bytes <= bytes_) return data_;
  *this = Scratch();
  data_ = acquire_block(bytes);
  bytes_ = bytes;
  return data_;
}

}  // namespace tnr::cpu
