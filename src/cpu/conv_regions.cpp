#include "cpu/conv_regions.h"

#include <algorithm>
#include <numeric>

#include "cpu/context.h"

namespace tnr::cpu {
namespace {

using AxisRun = ConvRegions::Run;

// How many of start, start + step, ... lie below `bound`, up to `count`.
int64_t count_below(int64_t bound, int64_t start, int64_t step, int64_t count) {
  return start >= bound ? 0 : std::min(count, ceil_divide(bound - start, step));
}

// Cuts `whole` wherever a tap enters or leaves the source. Returns the end of the runs written.
AxisRun* clip(const AxisRun& whole, int64_t source_extent, AxisRun* to) {
  for (int64_t place = 0; place < whole.places; ++to) {
    const int64_t source = whole.first_source + place * whole.source_per_place;
    AxisRun run = whole;
    run.places -= place;
    // Counts the taps below a bound, and ends the run where the last of them reaches it.
    const auto taps_below = [&](int64_t bound) {
      const int64_t taps = count_below(bound, source, whole.source_per_tap, whole.taps);
      const int64_t last = source + (taps - 1) * whole.source_per_tap;
      if (taps > 0) run.places = count_below(bound, last, whole.source_per_place, run.places);
      return taps;
    };
    const int64_t skipped = taps_below(0);
    run.taps = taps_below(source_extent) - skipped;
    run.first_place += place * whole.place_step;
    run.first_tap += skipped * whole.tap_step;
    run.first_source = source + skipped * whole.source_per_tap;
    if (run.taps == 0) run.first_source = run.source_per_place = 0;
    *to = run;
    place += run.places;
  }
  return to;
}

AxisRun* forward_runs(const tnr_window_params& window, int axis, int64_t x_extent, int64_t y_extent,
                      AxisRun* to) {
  const AxisRun whole{y_extent,
                      0,
                      1,
                      window.size[axis],
                      0,
                      1,
                      -window.padding[axis],
                      window.stride[axis],
                      window.dilation[axis]};
  return clip(whole, x_extent, to);
}

// Position q of x meets tap t at place (q + padding - t dilation) / stride, where that is whole.
// The taps are taken from last to first, so that those places rise.
AxisRun* backward_runs(const tnr_window_params& window, int axis, int64_t x_extent,
                       int64_t y_extent, AxisRun* to) {
  const int64_t stride = window.stride[axis];
  const int64_t dilation = window.dilation[axis];
  const int64_t common = std::gcd(stride, dilation);
  const int64_t tap_step = stride / common;
  for (int64_t phase = 0; phase < std::min(stride, x_extent); ++phase) {
    const int64_t shifted = phase + window.padding[axis];
    int64_t tap = window.size[axis] - 1;
    while (tap >= 0 && (shifted - tap * dilation) % stride != 0) --tap;
    const AxisRun whole{ceil_divide(x_extent - phase, stride), phase, stride,
                        tap < 0 ? 0 : tap / tap_step + 1,      tap,   -tap_step,
                        (shifted - tap * dilation) / stride,   1,     dilation / common};
    to = clip(whole, y_extent, to);
  }
  return to;
}

}  // namespace

// Each tap enters and leaves once, and each remainder of the stride starts a run.
int64_t ConvRegions::run_limit(const tnr_window_params& window, const tnr_view& x) {
  int64_t limit = 0;
  for (int axis = 0; axis < window.rank; ++axis) {
    const int64_t size = window.size[axis];
    const int64_t phases = std::min<int64_t>(window.stride[axis], x.shape[axis + 1]);
    limit += 2 * size + phases;
  }
  return limit;
}

ConvRegions::ConvRegions(const tnr_window_params& window, const tnr_view& x, const tnr_view& w,
                         const tnr_view& y, Direction direction, AxisRun* room)
    : rank_(window.rank), images_(x.shape[0]) {
  const bool forward = direction == Direction::forward;
  const tnr_view& source = forward ? x : y;
  const tnr_view& target = forward ? y : x;
  Offsets stride{source.shape[rank_ + 1], target.shape[rank_ + 1]};
  int64_t weight_stride = w.shape[rank_] * w.shape[rank_ + 1];
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    AxisRun* end = (forward ? forward_runs : backward_runs)(window, axis, x.shape[axis + 1],
                                                            y.shape[axis + 1], room);
    axes_[axis] = {room, end - room, stride.a, stride.other, weight_stride};
    size_ *= end - room;
    room = end;
    stride = {stride.a * source.shape[axis + 1], stride.other * target.shape[axis + 1]};
    weight_stride *= window.size[axis];
  }
  image_step_ = stride;
}

int64_t ConvRegions::most_places() const {
  int64_t places = images_;
  for (int number = 0; number < rank_; ++number) {
    const Axis& axis = axes_[number];
    int64_t longest = 0;
    for (int64_t i = 0; i < axis.run_count; ++i) longest = std::max(longest, axis.runs[i].places);
    places *= longest;
  }
  return places;
}

ConvRegion ConvRegions::operator[](int64_t index) const {
  ConvRegion region{Lattice(images_, image_step_), Lattice()};
  for (int number = 0; number < rank_; ++number) {
    const Axis& axis = axes_[number];
    const AxisRun& run = axis.runs[index % axis.run_count];
    index /= axis.run_count;
    region.places.shift(
        {run.first_source * axis.source_stride, run.first_place * axis.target_stride});
    region.places.add_axis(run.places, {run.source_per_place * axis.source_stride,
                                        run.place_step * axis.target_stride});
    region.taps.shift({0, run.first_tap * axis.weight_stride});
    region.taps.add_axis(
        run.taps, {run.source_per_tap * axis.source_stride, run.tap_step * axis.weight_stride});
  }
  return region;
}

}  // namespace tnr::cpu
