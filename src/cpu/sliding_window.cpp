#include "cpu/sliding_window.h"

#include <algorithm>
#include <cstring>

#include "cpu/element_types.h"

namespace tnr::cpu {

SlidingWindow::SlidingWindow(const tnr_window_params& params, const tnr_view& x, const tnr_view& y)
    : images_(x.shape[0]), channels_(x.shape[x.rank - 1]), image_size_(channels_) {
  for (int i = params.rank - 1; i >= 0; --i) {
    Axis& axis = axes_[TNR_MAX_SPATIAL_RANK - params.rank + i];
    axis = {x.shape[i + 1],     y.shape[i + 1],    params.size[i], params.stride[i],
            params.dilation[i], params.padding[i], image_size_};
    image_size_ *= axis.extent;
    places_ *= axis.places;
    most_taps_inside_ *= std::min(axis.size, axis.extent);
  }
}

Interval SlidingWindow::Axis::taps_inside(int64_t place) const {
  const int64_t start = place * stride - padding;
  const int64_t first = start >= 0 ? 0 : ceil_divide(-start, dilation);
  const bool fits = start + (size - 1) * dilation < extent;
  return {first, std::max(first, fits ? size : ceil_divide(extent - start, dilation))};
}

bool SlidingWindow::partitions() const {
  return std::all_of(axes_.begin(), axes_.end(), [](const Axis& axis) {
    return axis.size == axis.stride && axis.dilation == 1 &&
           axis.places * axis.size - axis.padding >= axis.extent;
  });
}

double SlidingWindow::work(double cost) const {
  constexpr double kPlaceCost = 5;
  return static_cast<double>(images_ * places_) *
         (kPlaceCost + cost * static_cast<double>(most_taps_inside_ * channels_));
}

void SlidingWindow::clear(const tnr_view& x, int64_t image) const {
  const int64_t bytes = image_size_ * element_size(x.dtype);
  std::memset(data_of<char>(x) + image * bytes, 0, bytes);
}

int64_t SlidingWindow::list_taps(const Clips& clips, Tap* taps) const {
  const auto offset = [&](int axis, int64_t tap) {
    return (tap - clips[axis].first) * axes_[axis].dilation * axes_[axis].step;
  };
  int64_t count = 0;
  for (int64_t i = clips[0].first; i < clips[0].end; ++i) {
    for (int64_t j = clips[1].first; j < clips[1].end; ++j) {
      for (int64_t k = clips[2].first; k < clips[2].end; ++k) {
        taps[count++] = {offset(0, i) + offset(1, j) + offset(2, k),
                         (i * axes_[1].size + j) * axes_[2].size + k};
      }
    }
  }
  return count;
}

// Neighbouring places mostly have the same taps inside x, and then share one list.
void SlidingWindow::walk(Interval places, Tap* list, Visitor visitor, const void* closure) const {
  Taps taps{places.first, 0, list, 0, 1, axes_[2].stride * axes_[2].step};
  Clips clips{};
  bool stale = true;
  const auto move_to = [&](int index, int64_t place) {
    const Axis& axis = axes_[index];
    const Interval inside = axis.taps_inside(place);
    if (inside.first != clips[index].first || inside.end != clips[index].end) {
      clips[index] = inside;
      stale = true;
    }
    return (place * axis.stride - axis.padding + inside.first * axis.dilation) * axis.step;
  };
  const Axis& last = axes_[2];
  const int64_t width = last.places;
  // Windows at the places before this one end inside x.
  const int64_t room = last.extent + last.padding - (last.size - 1) * last.dilation;
  const int64_t first_cut = ceil_divide(std::max<int64_t>(room, 0), last.stride);
  for (int64_t row = places.first / width; taps.place < places.end; ++row) {
    const int64_t sheet = row / axes_[1].places;
    const int64_t row_origin = sheet / axes_[0].places * image_size_ +
                               move_to(0, sheet % axes_[0].places) +
                               move_to(1, row % axes_[1].places);
    for (const int64_t end = std::min(places.end, (row + 1) * width); taps.place < end;
         taps.place += taps.places) {
      const int64_t column = taps.place - row * width;
      taps.origin = row_origin + move_to(2, column);
      const bool is_whole = clips[2].first == 0 && column < first_cut;
      taps.places = is_whole ? std::min(end - taps.place, first_cut - column) : 1;
      if (stale) taps.count = list_taps(clips, list);
      stale = false;
      visitor(closure, taps);
    }
  }
}

}  // namespace tnr::cpu
