#include "cuda/launch/walk.h"

#include <cstdlib>

namespace tnr::cuda::own {

static_assert(kMostAxes == TNR_MAX_RANK);
static_assert(int{kBool} == TNR_BOOL && int{kInt32} == TNR_INT32 && int{kInt64} == TNR_INT64 &&
              int{kFloat32} == TNR_FLOAT32 && int{kFloat64} == TNR_FLOAT64);

int bits_for(int64_t count) {
  int bits = 0;
  while (bits < 62 && int64_t{1} << bits < count) ++bits;
  return bits;
}

// Granlund and Montgomery's division by multiplication. Rounding the magic number up adds less
// than 2^31 / 2^shift to a quotient, which is at most 1 / value.
Divisor divisor_of(int64_t value) {
  const int bits = bits_for(value);
  if (bits > 31) return {value, 0, 0};
  const unsigned shift = 31 + bits;
  return {value, static_cast<unsigned>(((int64_t{1} << shift) + value - 1) / value), shift};
}

bool is_nearer(int64_t stride, int64_t other) {
  return stride != 0 && (other == 0 || std::abs(stride) < std::abs(other));
}

Walk::Walk(const tnr_view* const* operands, int count, unsigned axes) {
  const tnr_view& first = *operands[0];
  for (int source = first.rank - 1; source >= 0; --source) {
    if (first.shape[source] == 1 || (axes >> source & 1U) == 0) continue;
    int place = rank_++;
    for (; place > 0 && is_nearer(first.strides[source], stride(place - 1, 0)); --place) {
      axes_[place] = axes_[place - 1];
    }
    axes_[place].extent = first.shape[source];
    for (int i = 0; i < count; ++i) axes_[place].strides[i] = operands[i]->strides[source];
  }
  for (int axis = rank_ - 1; axis > 0; --axis) {
    if (!continues(axis)) continue;
    axes_[axis - 1].extent *= extent(axis);
    remove(axis);
  }
  if (rank_ == 0) rank_ = 1;
}

int64_t Walk::count() const {
  int64_t count = 1;
  for (int axis = 0; axis < rank_; ++axis) count *= extent(axis);
  return count;
}

void Walk::remove(int axis) {
  for (; axis + 1 < rank_; ++axis) axes_[axis] = axes_[axis + 1];
  axes_[rank_ - 1] = {};
  if (rank_ > 1) --rank_;
}

// Whether an axis takes up where the one before it ends, in every operand.
bool Walk::continues(int axis) const {
  for (int i = 0; i < kMostOperands; ++i) {
    if (stride(axis, i) != stride(axis - 1, i) * extent(axis - 1)) return false;
  }
  return true;
}

}  // namespace tnr::cuda::own
