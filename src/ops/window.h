#ifndef TNR_OPS_WINDOW_H
#define TNR_OPS_WINDOW_H

#include "ops/op.h"

namespace tnr {

// The extents between the observations and the channels.
Shape space_of(const Shape& shape);

// A window that slides over the spatial axes of (n, space.., channels).
class Window {
 public:
  // Declares the attributes that the constructor reads: size, stride, dilation, and the padding
  // before and after, each with one number a spatial axis.
  static Op& declare(Op& op);

  // Checks the window against the space. `size` stands in for the attribute where it is given.
  Window(const Call& call, const Shape& space, const Shape& size = {});

  const Shape& space() const { return space_; }
  const Shape& size() const { return size_; }
  const Shape& places() const { return places_; }
  Shape input_shape(int64_t count, int64_t channels) const;
  Shape output_shape(int64_t count, int64_t channels) const;
  // Whether every place has a tap inside the input, as pooling needs.
  bool always_overlaps_input() const;

  tnr_window_params params() const;
  // For the operators that the gradients and decompositions use; they hold the space too.
  Attrs attrs() const;

  // (n, space.., c) -> (n, places.., taps, c), and its transpose.
  Value unfold(const Value& x, double fill = 0) const;
  Value fold(const Value& taps) const;

 private:
  Shape space_, size_, stride_, dilation_, before_, after_, places_;
};

}  // namespace tnr

#endif
