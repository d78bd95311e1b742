#ifndef TNR_CUDA_LAUNCH_WALK_H
#define TNR_CUDA_LAUNCH_WALK_H

#include <tnr/backend.h>

#include <array>
#include <cstdint>
#include <initializer_list>

#include "core/calls.h"
#include "cuda/kernels/layout.h"

namespace tnr::cuda::own {

Divisor divisor_of(int64_t value);

// The least b with 2^b >= count.
int bits_for(int64_t count);

// Whether neighbours lie nearer with the first stride. One that does not move counts as far.
bool is_nearer(int64_t stride, int64_t other);

inline Typed typed(const tnr_view& view) { return {view.data, view.dtype}; }

// The order in which threads visit operands of one shape: that of the first operand's memory, with
// axes merged where every operand allows.
class Walk {
 public:
  // `axes` has a bit for each axis to visit. The first operand gives the extents.
  Walk(const tnr_view* const* operands, int count, unsigned axes = ~0U);
  Walk(std::initializer_list<const tnr_view*> operands, unsigned axes = ~0U)
      : Walk(operands.begin(), static_cast<int>(operands.size()), axes) {}

  int rank() const { return rank_; }
  int64_t count() const;
  int64_t extent(int axis) const { return axes_[axis].extent; }
  int64_t stride(int axis, int operand) const { return axes_[axis].strides[operand]; }

  void remove(int axis);

  template <int kOperands>
  Axes<kOperands> axes() const {
    Axes<kOperands> result{rank_, count(), {}, {}};
    for (int axis = 0; axis < rank_; ++axis) {
      result.extents[axis] = divisor_of(extent(axis));
      for (int i = 0; i < kOperands; ++i) result.strides[axis][i] = stride(axis, i);
    }
    return result;
  }

 private:
  static constexpr int kMostOperands = TNR_MAX_CHAIN_OPERANDS;

  struct Axis {
    int64_t extent = 1;
    std::array<int64_t, kMostOperands> strides{};
  };

  bool continues(int axis) const;

  std::array<Axis, TNR_MAX_RANK> axes_;
  int rank_ = 0;
};

}  // namespace tnr::cuda::own

#endif
