#include <algorithm>

#include "product_harness.h"

namespace tnr::test {
namespace {

struct Axis {
  int64_t extent = 1, size = 1, stride = 1, dilation = 1, before = 0, after = 0;

  int64_t places() const {
    return (extent + before + after - (size - 1) * dilation - 1) / stride + 1;
  }
};

struct Case {
  int64_t images;
  std::vector<Axis> axes;
  int64_t groups, channels, filters;  // channels and filters in a group

  Extents x_shape() const {
    Extents shape{images};
    for (const Axis& axis : axes) shape.push_back(axis.extent);
    shape.push_back(groups * channels);
    return shape;
  }
  Extents w_shape() const {
    Extents shape;
    for (const Axis& axis : axes) shape.push_back(axis.size);
    shape.insert(shape.end(), {channels, groups * filters});
    return shape;
  }
  Extents y_shape() const {
    Extents shape{images};
    for (const Axis& axis : axes) shape.push_back(axis.places());
    shape.push_back(groups * filters);
    return shape;
  }

  tnr_window_params window() const {
    tnr_window_params window{static_cast<int>(axes.size()), 0, groups, {}, {}, {}, {}, 0};
    for (size_t i = 0; i < TNR_MAX_SPATIAL_RANK; ++i) {
      const Axis axis = i < axes.size() ? axes[i] : Axis{};
      window.size[i] = axis.size;
      window.stride[i] = axis.stride;
      window.dilation[i] = axis.dilation;
      window.padding[i] = axis.before;
    }
    return window;
  }

  // The pixel of x that a tap reads at a place of y, or -1 in the padding.
  int64_t pixel_at(int64_t place, int64_t tap) const {
    int64_t pixel = 0, scale = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const int64_t position =
          place % axis->places() * axis->stride + tap % axis->size * axis->dilation - axis->before;
      if (position < 0 || position >= axis->extent) return -1;
      pixel += position * scale;
      scale *= axis->extent;
      place /= axis->places();
      tap /= axis->size;
    }
    return place * scale + pixel;
  }
};

struct Reference {
  std::vector<Sum> y, dx, dw;
};

Reference reference_conv(const Case& c, const Array<float>& images, const Array<float>& weights,
                         const Array<float>& gradient) {
  const auto* x = static_cast<const float*>(images.view().data);
  const auto* w = static_cast<const float*>(weights.view().data);
  const auto* dy = static_cast<const float*>(gradient.view().data);
  Reference sums{std::vector<Sum>(gradient.size()), std::vector<Sum>(images.size()),
                 std::vector<Sum>(weights.size())};
  const int64_t all_filters = c.groups * c.filters;
  for (int64_t place = 0; place < gradient.size() / all_filters; ++place) {
    for (int64_t tap = 0; tap < weights.size() / all_filters / c.channels; ++tap) {
      const int64_t pixel = c.pixel_at(place, tap);
      for (int64_t filter = 0; pixel >= 0 && filter < all_filters; ++filter) {
        for (int64_t channel = 0; channel < c.channels; ++channel) {
          const int64_t at_x = (pixel * c.groups + filter / c.filters) * c.channels + channel;
          const int64_t at_w = (tap * c.channels + channel) * all_filters + filter;
          const int64_t at_y = place * all_filters + filter;
          sums.y[at_y].add(double{x[at_x]} * w[at_w]);
          sums.dx[at_x].add(double{dy[at_y]} * w[at_w]);
          sums.dw[at_w].add(double{x[at_x]} * dy[at_y]);
        }
      }
    }
  }
  return sums;
}

void check_all_passes(const Case& c, std::mt19937& generator) {
  SCOPED_TRACE("x " + testing::PrintToString(c.x_shape()) + ", w " +
               testing::PrintToString(c.w_shape()) + ", y " + testing::PrintToString(c.y_shape()));
  Array<float> x(c.x_shape()), w(c.w_shape()), dy(c.y_shape()), bias({c.groups * c.filters});
  Array<float> y(c.y_shape()), dx(c.x_shape()), dw(c.w_shape());
  for (Array<float>* input : {&x, &w, &dy, &bias}) input->randomize(generator);
  Reference sums = reference_conv(c, x, w, dy);
  tnr_window_params window = c.window();
  expect_product({TNR_KERNEL_CONV, {x.view(), w.view()}, {y.view()}, &window}, y, sums.y);
  expect_product({TNR_KERNEL_CONV_INPUT_GRAD, {dy.view(), w.view()}, {dx.view()}, &window}, dx,
                 sums.dx);
  expect_product({TNR_KERNEL_CONV_WEIGHT_GRAD, {x.view(), dy.view()}, {dw.view()}, &window}, dw,
                 sums.dw);

  for (int64_t i = 0; i < y.size(); ++i) {
    sums.y[i].add(bias[i % bias.size()]);
    sums.y[i].value = std::max(sums.y[i].value, 0.0);
  }
  window.activation = TNR_ACTIVATION_RELU;
  expect_product({TNR_KERNEL_CONV, {x.view(), w.view(), bias.view()}, {y.view()}, &window}, y,
                 sums.y);
}

// Padding may exceed the window, which leaves places with no tap inside x.
Axis any_axis(std::mt19937& generator, int64_t longest) {
  Axis axis{1 + static_cast<int64_t>(generator() % longest),
            pick(generator, {1, 2, 3, 3, 4, 5}),
            pick(generator, {1, 1, 1, 2, 3, 4}),
            pick(generator, {1, 1, 1, 2, 3}),
            pick(generator, {0, 0, 1, 2, 6}),
            pick(generator, {0, 0, 1, 2, 6})};
  const int64_t span = (axis.size - 1) * axis.dilation + 1;
  axis.extent = std::max(axis.extent, span - axis.before - axis.after);
  return axis;
}

Case any_geometry(std::mt19937& generator, int rank) {
  Case c{pick(generator, {1, 2, 3}), {}, 1, 1, 1};
  for (int axis = 0; axis < rank; ++axis) c.axes.push_back(any_axis(generator, 24 >> (rank - 1)));
  return c;
}

class Conv : public testing::Test {
 protected:
  void SetUp() override {
    if (product_tables().size() == 1) GTEST_SKIP() << "This CPU has no convolution kernels.";
  }
  std::mt19937 generator_{1};
};

TEST_F(Conv, TakesAnyWindowAndGroups) {
  for (int trial = 0; trial < 240; ++trial) {
    Case c = any_geometry(generator_, 1 + trial % 3);
    c.groups = pick(generator_, {1, 1, 2, 3});
    c.channels = pick(generator_, {1, 2, 3, 5, 9, 17});
    c.filters = pick(generator_, {1, 2, 3, 8, 10, 20});
    check_all_passes(c, generator_);
  }
}

TEST_F(Conv, RunsDepthwise) {
  for (int trial = 0; trial < 60; ++trial) {
    Case c = any_geometry(generator_, 1 + trial % 3);
    c.groups = pick(generator_, {1, 2, 7, 8, 16, 19, 35});
    check_all_passes(c, generator_);
  }
}

TEST_F(Conv, SpansBlocksAndParts) {
  const Axis same{14, 3, 1, 1, 1, 1};
  const Case cases[] = {{9, {same, same}, 1, 30, 20},
                        {8, {{28, 5}, {28, 5}}, 1, 1, 20},
                        {7, {{31, 3, 2, 1, 1, 1}, {32, 3, 2, 1, 1, 1}}, 1, 3, 50},
                        {2, {same}, 1, 261, 263},
                        {1, {{1500, 2}}, 2, 24, 16},
                        {4, {same, same}, 261, 1, 1},
                        {1, {{700, 300, 1, 1, 20, 20}}, 3, 1, 1}};
  for (const Case& c : cases) check_all_passes(c, generator_);
}

TEST_F(Conv, DeclinesDoubles) {
  const Array<float> narrow({1, 1, 1});
  const Array<double> wide({1, 1, 1});
  const tnr_window_params window = Case{1, {Axis{}}, 1, 1, 1}.window();
  const cpu::KernelTable table = product_tables().back();
  for (const tnr_kernel kernel :
       {TNR_KERNEL_CONV, TNR_KERNEL_CONV_INPUT_GRAD, TNR_KERNEL_CONV_WEIGHT_GRAD}) {
    for (const tnr_view& view : {narrow.view(), wide.view()}) {
      const Call call{kernel, {view, view}, {view}, &window};
      EXPECT_EQ(table[kernel].accepts(call.get()), view.dtype == TNR_FLOAT32);
    }
  }
}

}  // namespace
}  // namespace tnr::test
