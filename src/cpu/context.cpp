#include "cpu/context.h"

#include <new>
#include <utility>

namespace tnr::cpu {
namespace {

constexpr std::align_val_t kAlignment{64};

}  // namespace

Scratch::Scratch(Scratch&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}

Scratch& Scratch::operator=(Scratch&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Scratch::~Scratch() { ::operator delete(data_, kAlignment); }

void* Scratch::reserve(size_t bytes) {
  if (bytes <= bytes_) return data_;
  *this = Scratch();
  data_ = ::operator new(bytes, kAlignment);
  bytes_ = bytes;
  return data_;
}

}  // namespace tnr::cpu
