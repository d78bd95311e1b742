// Unfolding, pooling and their transposes. A thread makes one element, so neighbours take
// neighbouring channels, and the transposes gather their sums with no atomics.
#ifndef TNR_CUDA_KERNELS_WINDOWS_CU
#define TNR_CUDA_KERNELS_WINDOWS_CU

#include "core/element_functions.h"
#include "cuda/kernels/threads.h"
#include "cuda/kernels/windows.h"

namespace tnr::cuda {

constexpr int kSpaceAxes = TNR_MAX_SPATIAL_RANK;

template <class Index>
struct Point {
  Index on[kSpaceAxes];
};

// Splits off a coordinate on each axis, whose extent is the member `kExtent`.
template <Divisor WindowAxis::*kExtent, class Index>
Point<Index> split_point(Index& n, const WindowArguments& arguments) {
  Point<Index> point;
#pragma unroll
  for (int axis = kSpaceAxes - 1; axis >= 0; --axis) {
    point.on[axis] = split_off(n, arguments.axes[axis].*kExtent);
  }
  return point;
}

template <class Index>
Index quotient_up(Index n, const Divisor& divisor) {
  return n > 0 ? quotient(n + Index(divisor.value) - 1, divisor) : 0;
}

// The position of a place's first tap.
template <class Index>
Index window_start(const WindowAxis& axis, Index place) {
  return place * Index(axis.stride.value) - Index(axis.padding);
}

template <class Index>
struct TapRange {
  Index first;
  Index end;
};

template <class Index>
TapRange<Index> taps_inside(const WindowAxis& axis, Index place) {
  const Index start = window_start(axis, place);
  const Index room = quotient_up(Index(axis.extent.value) - start, axis.dilation);
  return {quotient_up(-start, axis.dilation), smaller_of(room, Index(axis.size.value))};
}

// Calls visit(pixel) for a place's taps inside x, in order. `pixel` starts as the image's number.
template <int kAxis = 0, class Index, class Visit>
void for_each_tap(const WindowArguments& arguments, const Point<Index>& place, Index pixel,
                  const Visit& visit) {
  if constexpr (kAxis == kSpaceAxes) {
    visit(pixel);
  } else {
    const WindowAxis& axis = arguments.axes[kAxis];
    const TapRange<Index> taps = taps_inside(axis, place.on[kAxis]);
    const Index start = pixel * Index(axis.extent.value) + window_start(axis, place.on[kAxis]);
#pragma unroll 1
    for (Index tap = taps.first; tap < taps.end; ++tap) {
      for_each_tap<kAxis + 1>(arguments, place, start + tap * Index(axis.dilation.value), visit);
    }
  }
}

// A window that has a tap on some pixel.
template <class Index>
struct Cover {
  Index place;  // counted over all images
  Index tap;
  Index taps_inside;
};

// Calls visit(cover) for the windows over a pixel, in order.
template <int kAxis = 0, class Index, class Visit>
void for_each_cover(const WindowArguments& arguments, const Point<Index>& pixel,
                    const Cover<Index>& outer, const Visit& visit) {
  if constexpr (kAxis == kSpaceAxes) {
    visit(outer);
  } else {
    const WindowAxis& axis = arguments.axes[kAxis];
    const Index size = Index(axis.size.value);
    const Index places = Index(axis.places.value);
    const Index padded = pixel.on[kAxis] + Index(axis.padding);
    const Index first = quotient_up(padded - (size - 1) * Index(axis.dilation.value), axis.stride);
    const Index end = smaller_of(quotient_up(padded + 1, axis.stride), places);
#pragma unroll 1
    for (Index place = first; place < end; ++place) {
      Index tap = pixel.on[kAxis] - window_start(axis, place);
      if (split_off(tap, axis.dilation) != 0) continue;
      const TapRange<Index> inside = taps_inside(axis, place);
      const Cover<Index> cover{outer.place * places + place, outer.tap * size + tap,
                               outer.taps_inside * (inside.end - inside.first)};
      for_each_cover<kAxis + 1>(arguments, pixel, cover, visit);
    }
  }
}

// Writes to each element i of x the sum of term(i, channel, cover).
template <class T, class Index, class Term>
void sum_covers(const WindowArguments& arguments, const Term& term) {
  for_each_item<Index>(arguments.count, [&](Index i) {
    Index image = i;
    const Index channel = split_off(image, arguments.channels);
    const Point<Index> pixel = split_point<&WindowAxis::extent>(image, arguments);
    T sum = 0;
    for_each_cover(arguments, pixel, Cover<Index>{image, 0, 1},
                   [&](const Cover<Index>& cover) { sum += term(i, channel, cover); });
    static_cast<T*>(arguments.to)[i] = sum;
  });
}

template <class T, class Index>
void unfold(const WindowArguments& arguments) {
  for_each_item<Index>(arguments.count, [&](Index i) {
    Index pixel = i;
    const Index channel = split_off(pixel, arguments.channels);
    const Point<Index> tap = split_point<&WindowAxis::size>(pixel, arguments);
    const Point<Index> place = split_point<&WindowAxis::places>(pixel, arguments);
    bool inside = true;
#pragma unroll
    for (int k = 0; k < kSpaceAxes; ++k) {
      const WindowAxis& axis = arguments.axes[k];
      const Index position =
          window_start(axis, place.on[k]) + tap.on[k] * Index(axis.dilation.value);
      inside = inside && position >= 0 && position < Index(axis.extent.value);
      pixel = inside ? pixel * Index(axis.extent.value) + position : 0;
    }
    const T* x = static_cast<const T*>(arguments.from);
    static_cast<T*>(arguments.to)[i] =
        inside ? x[pixel * Index(arguments.channels.value) + channel] : T(arguments.fill);
  });
}

template <class T, class Index>
void fold(const WindowArguments& arguments) {
  Index taps = 1;
  for (const WindowAxis& axis : arguments.axes) taps *= Index(axis.size.value);
  sum_covers<T, Index>(arguments, [&](Index, Index channel, const Cover<Index>& cover) {
    const Index row = cover.place * taps + cover.tap;
    return static_cast<const T*>(arguments.from)[row * Index(arguments.channels.value) + channel];
  });
}

// Writes `winners` if that is set, and otherwise y.
template <class Index>
void pool(const WindowArguments& arguments) {
  for_each_item<Index>(arguments.count, [&](Index i) {
    Index image = i;
    const Index channel = split_off(image, arguments.channels);
    const Point<Index> place = split_point<&WindowAxis::places>(image, arguments);
    float sum = 0;
    float largest = 0;
    Index winner = 0;
    Index taps = 0;
    for_each_tap(arguments, place, image, [&](Index pixel) {
      const Index at = pixel * Index(arguments.channels.value) + channel;
      const float value = static_cast<const float*>(arguments.from)[at];
      sum += value;
      // The first NaN wins, and stays.
      if (taps++ == 0 || (largest == largest && !(value <= largest))) {
        largest = value;
        winner = at;
      }
    });
    if (arguments.winners != nullptr) {
      static_cast<Index*>(arguments.winners)[i] = winner;
    } else {
      static_cast<float*>(arguments.to)[i] = arguments.takes_mean ? sum / float(taps) : largest;
    }
  });
}

template <class Index>
void pool_gradient(const WindowArguments& arguments) {
  sum_covers<float, Index>(arguments, [&](Index i, Index channel, const Cover<Index>& cover) {
    const Index at = cover.place * Index(arguments.channels.value) + channel;
    const float dy = static_cast<const float*>(arguments.from)[at];
    if (arguments.takes_mean) return dy / float(cover.taps_inside);
    return static_cast<const Index*>(arguments.winners)[at] == i ? dy : 0.F;
  });
}

}  // namespace tnr::cuda

#endif
