#ifndef TNR_CPU_LATTICE_H
#define TNR_CPU_LATTICE_H

#include <tnr/kernels.h>

#include <array>
#include <cstdint>

namespace tnr::cpu {

// Where an index of a product y = a b leads, in elements. A row leads into a and y, and a step
// of the sum into a and b.
struct Offsets {
  int64_t a;
  int64_t other;
};

struct Range {
  int64_t first;
  int64_t count;
};

// Piece `index` of `whole`, cut into pieces of `size`. Those past its end are empty.
inline Range piece_of(Range whole, int64_t size, int64_t index) {
  const int64_t skipped = index * size < whole.count ? index * size : whole.count;
  const int64_t left = whole.count - skipped;
  return {whole.first + skipped, left < size ? left : size};
}

// The size, a multiple of `unit`, that cuts `count` most evenly into pieces of about `limit`
// or fewer.
inline int64_t even_size(int64_t count, int64_t limit, int64_t unit = 1) {
  if (count <= limit) return count > 0 ? count : 1;
  const int64_t pieces = (count + limit - 1) / limit;
  return (count + pieces * unit - 1) / (pieces * unit) * unit;
}

// A box of points, numbered in row-major order, each with its offsets. The rows of a matrix are
// one such box; so are the places of a window in a batch of images, and its taps and channels.
class Lattice {
 public:
  Lattice() = default;
  Lattice(int64_t extent, Offsets step) { add_axis(extent, step); }

  // The new axis runs fastest.
  void add_axis(int64_t extent, Offsets step);
  void shift(Offsets by) { origin_ = {origin_.a + by.a, origin_.other + by.other}; }

  int64_t size() const { return size_; }
  // The fastest axis's step.
  Offsets step() const { return axes_[rank_ > 0 ? rank_ - 1 : 0].step; }

  void list(Range points, Offsets* to) const;

 private:
  struct Axis {
    int64_t extent;
    Offsets step;
  };
  static constexpr int kMaxRank = TNR_MAX_SPATIAL_RANK + 1;

  std::array<Axis, kMaxRank> axes_{};
  Offsets origin_{};
  int64_t size_ = 1;
  int rank_ = 0;
};

}  // namespace tnr::cpu

#endif
