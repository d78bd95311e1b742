#include "core/shape.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace tnr {

Dims::Dims(std::initializer_list<int64_t> values) {
  for (const int64_t value : values) push_back(value);
}

Dims Dims::filled(int size, int64_t value) {
  Dims dims;
  for (int axis = 0; axis < size; ++axis) dims.push_back(value);
  return dims;
}

Dims Dims::sequence(int size) {
  Dims dims = filled(size, 0);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

void Dims::push_back(int64_t value) {
  if (size_ == TNR_MAX_RANK) {
    fail(ErrorKind::shape, {"A tensor can have at most ", TNR_MAX_RANK,
                            " axes.\nMerge some of them with `dim<-`, or drop those of length 1."});
  }
  values_[size_++] = value;
}

bool Dims::contains(int64_t value) const { return std::count(begin(), end(), value) > 0; }

Dims Dims::with(int axis, int64_t value) const {
  Dims dims = *this;
  dims[axis] = value;
  return dims;
}

Dims Dims::range(int from, int to) const {
  Dims dims;
  for (int axis = from; axis < to; ++axis) dims.push_back(values_[axis]);
  return dims;
}

Dims Dims::reversed() const {
  Dims dims = *this;
  std::reverse(dims.begin(), dims.end());
  return dims;
}

Dims Dims::permuted(const Dims& axes) const {
  Dims dims;
  for (const int64_t axis : axes) dims.push_back(values_[axis]);
  return dims;
}

int64_t Dims::count() const {
  // Zeros are set aside, so that the strides of an empty tensor cannot overflow either.
  int64_t product = 1;
  bool has_zero = false;
  for (const int64_t extent : *this) {
    has_zero = has_zero || extent == 0;
    if (extent != 0 && __builtin_mul_overflow(product, extent, &product)) {
      fail(ErrorKind::memory, {"A tensor of shape ", describe(*this),
                               " is larger than any memory.\nCheck the sizes that you gave."});
    }
  }
  return has_zero ? 0 : product;
}

bool operator==(const Dims& a, const Dims& b) {
  if (a.size() != b.size()) return false;
  for (int axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis]) return false;
  }
  return true;
}

Dims operator+(const Dims& a, const Dims& b) {
  Dims joined = a;
  for (const int64_t value : b) joined.push_back(value);
  return joined;
}

std::string describe_extent(int64_t extent) {
  if (!counts_observations(extent)) return join({extent});
  return extent == kObservations ? "n" : describe_extent(extent / kObservations) + "n";
}

std::string describe(const Shape& shape) {
  if (shape.empty()) return "1";
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : " x ") + describe_extent(extent);
  return text;
}

}  // namespace tnr
