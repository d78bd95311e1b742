#ifndef TNR_CPU_CONV_PLANE_H
#define TNR_CPU_CONV_PLANE_H

#include <tnr/backend.h>

#include <cstdint>

namespace tnr::cpu {

// Dense images (count, height, width, channels). A sequence is an image of height 1.
struct Images {
  explicit Images(const tnr_view& view)
      : data(static_cast<float*>(view.data)),
        count(view.shape[0]),
        height(view.rank > 3 ? view.shape[1] : 1),
        width(view.shape[view.rank - 2]),
        channels(view.shape[view.rank - 1]) {}

  int64_t pixels() const { return count * height * width; }
  int64_t image_size() const { return height * width * channels; }
  float* at(int64_t image, int64_t row, int64_t column) const {
    return data + ((image * height + row) * width + column) * channels;
  }

  float* data;
  int64_t count, height, width, channels;
};

struct WindowAxis {
  int64_t size = 1, stride = 1, dilation = 1, padding = 0;

  int64_t position(int64_t place, int64_t tap) const {
    return place * stride + tap * dilation - padding;
  }
};

// A convolution over one or two axes. In a gradient's pass, x or y stands for its own gradient.
struct PlaneConv {
  PlaneConv(const tnr_window_params& window, const tnr_view& x_view, const tnr_view& y_view)
      : x(x_view),
        y(y_view),
        down(window.rank > 1 ? axis_of(window, 0) : WindowAxis{}),
        across(axis_of(window, window.rank - 1)) {}

  static WindowAxis axis_of(const tnr_window_params& window, int axis) {
    return {window.size[axis], window.stride[axis], window.dilation[axis], window.padding[axis]};
  }

  int64_t taps() const { return down.size * across.size; }

  Images x, y;
  WindowAxis down, across;
};

}  // namespace tnr::cpu

#endif
