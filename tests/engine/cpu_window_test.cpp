// Unfolding and pooling, against a plain list of each window's taps.
#include <cmath>

#include "kernel_harness.h"

namespace tnr::test {
namespace {

struct Windows {
  tnr_window_params params{0, 0, 1, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, -7, 0};
  Extents x_shape;
  Extents y_shape;
  int64_t taps = 1;

  Windows(int rank, int64_t channels, std::mt19937& random) : x_shape{3}, y_shape{3} {
    params.rank = rank;
    const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
    const bool abutting = below(2) == 0;
    for (int axis = 0; axis < rank; ++axis) {
      params.size[axis] = 1 + below(3);
      params.stride[axis] = abutting ? params.size[axis] : 1 + below(3);
      params.dilation[axis] = abutting ? 1 : 1 + below(2);
      const int64_t reach = (params.size[axis] - 1) * params.dilation[axis];
      params.padding[axis] = below(reach + 1);
      x_shape.push_back(reach + 2 + below(rank == 3 ? 4 : 24));
      y_shape.push_back(
          (x_shape.back() + 2 * params.padding[axis] - reach - 1) / params.stride[axis] + 1);
      taps *= params.size[axis];
    }
    x_shape.push_back(channels);
    y_shape.push_back(channels);
  }

  // The position in x that a tap of y's element reads, or -1 outside x.
  int64_t source(int64_t element, int64_t tap) const {
    int64_t step = x_shape.back();
    int64_t position = element % step;
    element /= step;
    for (int axis = params.rank - 1; axis >= 0; --axis) {
      const int64_t at = element % y_shape[axis + 1] * params.stride[axis] +
                         tap % params.size[axis] * params.dilation[axis] - params.padding[axis];
      if (at < 0 || at >= x_shape[axis + 1]) return -1;
      position += at * step;
      step *= x_shape[axis + 1];
      element /= y_shape[axis + 1];
      tap /= params.size[axis];
    }
    return position + element * step;
  }
};

void for_many_windows(void (*check)(Cpu&, const Windows&, std::mt19937&)) {
  std::mt19937 random(6);
  on_every_cpu([&](Cpu& cpu) {
    for (const int64_t channels : {1, 3, 16, 20, 37}) {
      for (const int rank : {1, 2, 3}) check(cpu, Windows(rank, channels, random), random);
    }
  });
}

template <class T>
void expect_close(const Array<T>& actual, const std::vector<double>& expected) {
  for (int64_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-5) << i;
}

TEST(CpuWindows, UnfoldAndFoldMatchPlainLoops) {
  for_many_windows([](Cpu& cpu, const Windows& windows, std::mt19937& random) {
    Extents shape = windows.y_shape;
    shape.insert(shape.end() - 1, windows.taps);
    const auto x = Array<double>(windows.x_shape).randomize(random);
    const Array<double> y(shape);
    const Array<double> folded(windows.x_shape);
    cpu.run({TNR_KERNEL_UNFOLD, {x.view()}, {y.view()}, &windows.params});
    cpu.run({TNR_KERNEL_FOLD, {y.view()}, {folded.view()}, &windows.params});
    std::vector<double> sums(x.size());
    const int64_t channels = shape.back();
    for (int64_t i = 0; i < y.size(); ++i) {
      const int64_t element = i / channels / windows.taps * channels + i % channels;
      const int64_t source = windows.source(element, i / channels % windows.taps);
      ASSERT_EQ(y[i], source < 0 ? windows.params.fill : x[source]);
      if (source >= 0) sums[source] += x[source];
    }
    expect_close(folded, sums);
  });
}

TEST(CpuWindows, PoolingMatchesPlainLoops) {
  for_many_windows([](Cpu& cpu, const Windows& windows, std::mt19937& random) {
    auto x = Array<float>(windows.x_shape).randomize(random, -3, 1);
    for (int64_t i = 0; i < x.size(); ++i) x[i] = std::round(x[i]);  // many ties
    const auto dy = Array<float>(windows.y_shape).randomize(random);
    // NOLINTBEGIN(performance-unnecessary-copy-initialization): the kernels write to these
    const Array<float> largest = dy;
    const Array<float> mean = dy;
    // NOLINTEND(performance-unnecessary-copy-initialization)
    const Array<float> dx_largest = x;
    const Array<float> dx_mean = x;
    cpu.run({TNR_KERNEL_MAX_POOL, {x.view()}, {largest.view()}, &windows.params});
    cpu.run({TNR_KERNEL_MEAN_POOL, {x.view()}, {mean.view()}, &windows.params});
    cpu.run(
        {TNR_KERNEL_MAX_POOL_GRAD, {dy.view(), x.view()}, {dx_largest.view()}, &windows.params});
    cpu.run({TNR_KERNEL_MEAN_POOL_GRAD, {dy.view()}, {dx_mean.view()}, &windows.params});
    std::vector<double> to_largest(x.size());
    std::vector<double> to_all(x.size());
    for (int64_t i = 0; i < dy.size(); ++i) {
      Extents inside;
      for (int64_t tap = 0; tap < windows.taps; ++tap) {
        if (windows.source(i, tap) >= 0) inside.push_back(windows.source(i, tap));
      }
      const double share = 1 / static_cast<double>(inside.size());
      int64_t best = inside.at(0);
      double average = 0;
      for (const int64_t source : inside) {
        if (x[source] > x[best]) best = source;
        average += x[source] * share;
        to_all[source] += dy[i] * share;
      }
      to_largest[best] += dy[i];
      ASSERT_EQ(largest[i], x[best]);
      ASSERT_NEAR(mean[i], average, 1e-6);
    }
    expect_close(dx_largest, to_largest);
    expect_close(dx_mean, to_all);
  });
}

TEST(CpuWindows, MaxPoolingSpreadsNaN) {
  on_every_cpu([](Cpu& cpu) {
    const tnr_window_params params{1, 0, 1, {3, 1, 1}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, 0, 0};
    for (int64_t place = 0; place < 3; ++place) {
      Array<float> x({1, 3, 1});
      x[place] = NAN;
      const Array<float> y({1, 1, 1});
      cpu.run({TNR_KERNEL_MAX_POOL, {x.view()}, {y.view()}, &params});
      EXPECT_TRUE(std::isnan(y[0]));
    }
  });
}

}  // namespace
}  // namespace tnr::test
