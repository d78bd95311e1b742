#ifndef TNR_CPU_CONV_REGIONS_H
#define TNR_CPU_CONV_REGIONS_H

#include <tnr/backend.h>

#include <array>
#include <cstdint>

#include "cpu/lattice.h"

namespace tnr::cpu {

// Places of the target that all use the same taps. Within one, a convolution is a plain matrix
// product: no padding is read, and no zero is multiplied.
struct ConvRegion {
  Lattice places;  // over the batch too; offsets into the source and the target
  Lattice taps;    // offsets into the source and the weights; the caller adds the channels
};

// Cuts a convolution's target into regions. Forward, the source is x and the target y. Backward,
// the source is y and the target x, and a stride splits the places by their remainder.
class ConvRegions {
 public:
  enum class Direction { forward, backward };

  // Evenly spaced places on one axis, and the evenly spaced taps that they share.
  struct Run {
    int64_t places, first_place, place_step;
    int64_t taps, first_tap, tap_step;
    int64_t first_source, source_per_place, source_per_tap;
  };

  // The most runs that either direction needs room for.
  static int64_t run_limit(const tnr_window_params& window, const tnr_view& x);

  ConvRegions(const tnr_window_params& window, const tnr_view& x, const tnr_view& w,
              const tnr_view& y, Direction direction, Run* room);

  int64_t size() const { return size_; }
  int64_t most_places() const;  // in any one region
  ConvRegion operator[](int64_t index) const;

 private:
  struct Axis {
    const Run* runs;
    int64_t run_count;
    int64_t source_stride, target_stride, weight_stride;
  };

  std::array<Axis, TNR_MAX_SPATIAL_RANK> axes_{};
  int rank_;
  int64_t images_;
  Offsets image_step_{};
  int64_t size_ = 1;
};

}  // namespace tnr::cpu

#endif
