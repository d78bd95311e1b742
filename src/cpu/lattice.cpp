#include "cpu/lattice.h"

#include <algorithm>

#include "core/interruption.h"

namespace tnr::cpu {

// Axes are dropped or merged where possible, since listing is quickest along a long last axis.
void Lattice::add_axis(int64_t extent, Offsets step) {
  size_ *= extent;
  if (extent <= 1) return;
  if (rank_ > 0) {
    Axis& last = axes_[rank_ - 1];
    if (last.step.a == extent * step.a && last.step.other == extent * step.other) {
      last = {last.extent * extent, step};
      return;
    }
  }
  axes_[rank_++] = {extent, step};
}

void Lattice::list(Range points, Offsets* to) const {
  // Every product and convolution lists each block that it works on.
  interruption_point();
  if (rank_ == 0 || points.count == 0) {
    std::fill_n(to, points.count, origin_);
    return;
  }
  std::array<int64_t, kMaxRank> index{};
  index[rank_ - 1] = points.first;
  const Axis last = axes_[rank_ - 1];
  for (const Offsets* end = to + points.count; to != end;) {
    Offsets at = origin_;
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      const auto& [extent, step] = axes_[axis];
      if (index[axis] >= extent) {
        index[axis - 1] += index[axis] == extent ? 1 : index[axis] / extent;
        index[axis] = index[axis] == extent ? 0 : index[axis] % extent;
      }
      at = {at.a + index[axis] * step.a, at.other + index[axis] * step.other};
    }
    const int64_t run = std::min<int64_t>(last.extent - index[rank_ - 1], end - to);
    for (const Offsets* stop = to + run; to != stop; ++to) {
      *to = at;
      at = {at.a + last.step.a, at.other + last.step.other};
    }
    index[rank_ - 1] += run;
  }
}

}  // namespace tnr::cpu
