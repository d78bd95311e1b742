// The geometry that unfolding and pooling share.
#ifndef TNR_CPU_SLIDING_WINDOW_H
#define TNR_CPU_SLIDING_WINDOW_H

#include <array>
#include <cstdint>

#include "cpu/context.h"
#include "cpu/intervals.h"

namespace tnr::cpu {

struct Tap {
  int64_t offset;  // of its first channel, in elements from the window's first tap inside x
  int64_t number;  // among all of the window's taps, in order
};

// The taps of one place that lie inside x, in order.
struct Taps {
  int64_t place;   // counted over all images
  int64_t origin;  // where in x the first of them lies, in elements
  const Tap* first;
  int64_t count;
  // In a run, this many places have the same taps, and their origins lie `step` elements apart.
  int64_t places;
  int64_t step;

  const Tap* begin() const { return first; }
  const Tap* end() const { return first + count; }
};

// Makes a visitor of runs from one of single places.
template <class Visit>
auto place_by_place(const Visit& visit) {
  return [&visit](const Taps& run) {
    Taps taps{run.place, run.origin, run.first, run.count, 1, 0};
    for (; taps.place < run.place + run.places; ++taps.place, taps.origin += run.step) visit(taps);
  };
}

class SlidingWindow {
 public:
  // x is (n, space.., c), and y starts with (n, places..).
  SlidingWindow(const tnr_window_params& params, const tnr_view& x, const tnr_view& y);

  int64_t channels() const { return channels_; }
  int64_t tap_count() const { return axes_[0].size * axes_[1].size * axes_[2].size; }

  // Whether each element of x lies in exactly one window.
  bool partitions() const;

  // Calls visit(taps) for each run of places, on any thread. `cost` is nanoseconds a tap and
  // channel.
  template <class Visit>
  void gather_runs(Context& context, double cost, const Visit& visit) const {
    Tap* lists = tap_lists(context);
    share_items(context, images_ * places_, work(cost), [&](Interval places, int thread) {
      walk(places, lists + thread * list_size(), &call<Visit>, &visit);
    });
  }

  // The same for each place.
  template <class Visit>
  void gather(Context& context, double cost, const Visit& visit) const {
    gather_runs(context, cost, place_by_place(visit));
  }

  // The same, for visits that add to x: each image is zeroed, then visited in order by one thread.
  template <class Visit>
  void scatter(Context& context, double cost, const tnr_view& x, const Visit& visit) const {
    Tap* lists = tap_lists(context);
    const auto each = place_by_place(visit);
    share_items(context, images_, work(cost), [&](Interval images, int thread) {
      for (int64_t image = images.first; image < images.end; ++image) {
        clear(x, image);
        walk({image * places_, (image + 1) * places_}, lists + thread * list_size(),
             &call<decltype(each)>, &each);
      }
    });
  }

 private:
  struct Axis {
    int64_t extent = 1;
    int64_t places = 1;
    int64_t size = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t padding = 0;
    int64_t step = 0;  // elements of x

    Interval taps_inside(int64_t place) const;
  };
  using Clips = std::array<Interval, TNR_MAX_SPATIAL_RANK>;
  using Visitor = void (*)(const void* closure, const Taps& taps);

  template <class Visit>
  static void call(const void* closure, const Taps& taps) {
    (*static_cast<const Visit*>(closure))(taps);
  }

  // Each thread has a list of taps, a cache line apart from the next.
  int64_t list_size() const { return most_taps_inside_ + 4; }
  Tap* tap_lists(Context& context) const {
    return context.shared.get<Tap>(context.pool.size() * list_size());
  }

  double work(double cost) const;
  void clear(const tnr_view& x, int64_t image) const;
  int64_t list_taps(const Clips& clips, Tap* taps) const;
  void walk(Interval places, Tap* list, Visitor visitor, const void* closure) const;

  std::array<Axis, TNR_MAX_SPATIAL_RANK> axes_;  // unused axes come first
  int64_t images_;
  int64_t channels_;
  int64_t image_size_;
  int64_t places_ = 1;  // of one image
  int64_t most_taps_inside_ = 1;
};

}  // namespace tnr::cpu

#endif
