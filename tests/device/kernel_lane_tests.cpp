// Reductions, scans, sorts, gathers and scatters against the CPU's.
#include "kernel_cases.h"

namespace tnr::test {
namespace {

struct Lanes {
  Extents shape;
  int axis;

  Extents with(int64_t extent) const {
    Extents changed = shape;
    changed[axis] = extent;
    return changed;
  }
};

// Teams within a warp and beyond one, along and across lanes, and lanes in parts.
std::vector<Lanes> small_lanes() {
  return {{{1}, 0}, {{7, 3}, 1}, {{5, 37, 3}, 1}, {{3, 300}, 1}, {{700, 11}, 0}, {{9001}, 0}};
}

// Blocks that go round the grid, and several outputs in parts.
std::vector<Lanes> large_lanes() {
  return {{{for_card(67), 301}, 1},
          {{21, for_card(1100)}, 0},
          {{3, for_card(4200)}, 0},
          {{for_card(3001), 19}, 0},
          {{2, for_card(20011)}, 1}};
}

// Calls check(lanes, type, layout) for each type on the small lanes, and for one on the large.
void for_lanes(DType large_type, void (*check)(const Lanes&, DType, Layout)) {
  size_t turn = 0;
  for (const Lanes& lanes : small_lanes()) {
    for (const DType dtype : kTypes) check(lanes, dtype, kLayouts.at(turn++ % kLayouts.size()));
  }
  for (const Lanes& lanes : large_lanes()) check(lanes, large_type, Layout::row_major);
}

// Products stay in range, and no sum of floats cancels.
Array values_for(int reduction, DType dtype, const Extents& shape, Layout layout) {
  Array x(dtype, shape, layout);
  if (is_float(dtype)) return x.randomize(0.999, 1.001);
  if (reduction != TNR_REDUCE_PRODUCT) return x.randomize(-99, 99);
  x.randomize(0, 1);
  for (int64_t i = 0; i < x.count(); ++i) x.set(i, (2 * x.get(i) - 1) * (i < 9 ? 3 : 1));
  return x;
}

int first_reduction(DType dtype) {
  return dtype == DType::boolean ? TNR_REDUCE_MIN : TNR_REDUCE_SUM;
}

// Totals in double differ by the rounding of each of their many steps.
double total_rounding(DType dtype) { return dtype == DType::float32 ? 2e-6 : 1e-11; }

Case reduction_of(const Array& x, const Extents& shape, int function) {
  return {TNR_KERNEL_REDUCE,
          {x},
          {Array(x.dtype(), shape, Layout::spaced)},
          tnr_function_params{function}};
}

DEVICE_TEST(kernel_reduce_one_axis) {
  for_lanes(DType::float32, [](const Lanes& lanes, DType dtype, Layout layout) {
    for (int function = first_reduction(dtype); function <= TNR_REDUCE_MAX; ++function) {
      const Array x = values_for(function, dtype, lanes.shape, layout);
      expect_same_results(reduction_of(x, lanes.with(1), function), total_rounding(dtype));
    }
  });
}

DEVICE_TEST(kernel_reduce_any_axes) {
  const Extents shape{6, 7, 5, 43};
  for (unsigned axes = 0; axes < 16; ++axes) {
    Extents reduced = shape;
    for (int axis = 0; axis < 4; ++axis) reduced[axis] = (axes >> axis & 1U) != 0 ? 1 : shape[axis];
    for (const Layout layout : {Layout::column_major, Layout::spaced, Layout::repeated}) {
      const Array x = Array(DType::int32, shape, layout).randomize(-99, 99);
      expect_same_results(reduction_of(x, reduced, TNR_REDUCE_SUM));
    }
  }
}

DEVICE_TEST(kernel_reduce_keeps_digits_and_nan) {
  const Array tenths = Array(DType::float32, {2000003}, Layout::repeated).set(0, 0.1);
  expect_same_results(reduction_of(tenths, {1}, TNR_REDUCE_SUM), 1e-6);
  const Array gap = Array(DType::float32, {9001}).randomize().set(5000, NAN);
  for (int function = 0; function <= TNR_REDUCE_MAX; ++function) {
    expect_same_results(reduction_of(gap, {1}, function));
    expect_same_results({TNR_KERNEL_SCAN, {gap}, {gap}, tnr_axis_params{0, function}}, 1e-6);
  }
}

// In the CPU's order these stay in range, though in the threads' order they do not.
DEVICE_TEST(kernel_reduce_judges_only_the_whole) {
  constexpr int64_t kCount = 301;
  Array swings(DType::int64, {kCount});
  Array tides(DType::float64, {kCount});
  for (int64_t i = 0; i < kCount; ++i) {
    swings.set(i, i % 2 == 0 ? INT64_MAX : -INT64_MAX);
    tides.set(i, i % 2 == 0 ? 1e-250 : 1e250);
  }
  expect_same_results(reduction_of(swings, {1}, TNR_REDUCE_SUM));
  expect_same_results(
      reduction_of(tides.set(0, 1).set(1, 1).set(kCount - 1, 1e50), {1}, TNR_REDUCE_PRODUCT),
      1e-12);
  for (const DType dtype : {DType::int32, DType::float64}) {
    const Array x = Array(dtype, {kCount}).randomize(1e8, 1e9).set(0, 0);
    expect_same_results(reduction_of(x, {1}, TNR_REDUCE_PRODUCT));
    expect_same_results({TNR_KERNEL_SCAN, {x}, {x}, tnr_axis_params{0, TNR_REDUCE_PRODUCT}});
  }
  for (const double value : {1e-9, -1e9}) {
    const Array x = Array(DType::float64, {kCount}, Layout::repeated).set(0, value);
    expect_same_results(reduction_of(x, {1}, TNR_REDUCE_PRODUCT));
  }
}

DEVICE_TEST(kernel_reduce_and_scan_report_overflow) {
  for (const DType dtype : kIntegers) {
    const long double top = dtype == DType::int32 ? INT32_MAX : INT64_MAX;
    const Array x = Array(dtype, {9001}).randomize(1, 1).set(8990, top);
    expect_same_error(reduction_of(x, {1}, TNR_REDUCE_SUM));
    expect_same_error({TNR_KERNEL_SCAN, {x}, {x}, tnr_axis_params{0, TNR_REDUCE_SUM}});
    expect_same_error(reduction_of(Array(x).set(3, 2), {1}, TNR_REDUCE_PRODUCT));
  }
}

DEVICE_TEST(kernel_scan) {
  for_lanes(DType::int32, [](const Lanes& lanes, DType dtype, Layout layout) {
    for (int function = first_reduction(dtype); function <= TNR_REDUCE_MAX; ++function) {
      expect_same_results({TNR_KERNEL_SCAN,
                           {values_for(function, dtype, lanes.shape, layout)},
                           {Array(dtype, lanes.shape, Layout::reversed)},
                           tnr_axis_params{lanes.axis, function}},
                          total_rounding(dtype));
    }
  });
}

// With ties and, for floats, NaN, infinities and zeros of both signs.
Array values_to_rank(DType dtype, const Extents& shape, Layout layout) {
  Array x = Array(dtype, shape, layout).randomize(-500, 500);
  const std::array special{NAN, NAN, NAN, -0.F, 0.F, INFINITY, -INFINITY, NAN, -NAN};
  for (int64_t i = 0; is_float(dtype) && i < x.count(); ++i) {
    x.set(i, i % 997 < 9 ? special.at(i % 997) : std::round(x.get(i)) / 8);
  }
  return x;
}

DEVICE_TEST(kernel_arg_reduce) {
  for_lanes(DType::float32, [](const Lanes& lanes, DType dtype, Layout layout) {
    const Array x = values_to_rank(dtype, lanes.shape, layout);
    for (const int function : {TNR_REDUCE_MIN, TNR_REDUCE_MAX}) {
      const Array y(kIntegers.at(function % 2), lanes.with(1), Layout::spaced);
      expect_same_results({TNR_KERNEL_ARG_REDUCE, {x}, {y}, tnr_axis_params{lanes.axis, function}});
    }
  });
}

DEVICE_TEST(kernel_arg_sort) {
  for_lanes(DType::float32, [](const Lanes& lanes, DType dtype, Layout layout) {
    const Array x = values_to_rank(dtype, lanes.shape, layout);
    for (const int direction : {TNR_ASCENDING, TNR_DESCENDING}) {
      const Array y(kIntegers.at(direction), lanes.shape, Layout::column_major);
      expect_same_results({TNR_KERNEL_ARG_SORT, {x}, {y}, tnr_axis_params{lanes.axis, direction}});
    }
  });
  // These have the key of the items that fill up a run.
  const Array ends = vector_of(DType::int64, {INT64_MAX, INT64_MIN, 0, INT64_MAX, INT64_MIN});
  for (const int direction : {TNR_ASCENDING, TNR_DESCENDING}) {
    expect_same_results({TNR_KERNEL_ARG_SORT, {ends}, {ends}, tnr_axis_params{0, direction}});
  }
}

DEVICE_TEST(kernel_gather) {
  for_lanes(DType::float32, [](const Lanes& lanes, DType dtype, Layout layout) {
    const Array x = Array(dtype, lanes.with(13), layout).randomize(-99, 99);
    const Array index =
        Array(kIntegers.at(lanes.axis), lanes.shape, Layout::spaced).randomize(0, 12);
    expect_same_results({TNR_KERNEL_GATHER,
                         {x, index},
                         {Array(dtype, lanes.shape)},
                         tnr_axis_params{lanes.axis, 0}});
  });
}

// Floats are whole, so that their sums are exact in any order.
Array whole_numbers(DType dtype, const Extents& shape, Layout layout) {
  Array x = Array(dtype, shape, layout).randomize(-99, 99);
  for (int64_t i = 0; is_float(dtype) && i < x.count(); ++i) x.set(i, std::round(x.get(i)));
  return x;
}

DEVICE_TEST(kernel_scatter_keeps_the_order_of_writes) {
  for_lanes(DType::float32, [](const Lanes& lanes, DType dtype, Layout layout) {
    const Array values = whole_numbers(dtype, lanes.shape, layout);
    // Few places make long runs of one index, and many leave some places alone.
    for (const int places : {3, 41}) {
      const Array index =
          Array(kIntegers.at(lanes.axis), lanes.shape,
                places == 3 || lanes.axis == 0 ? Layout::reversed : Layout::repeated)
              .randomize(0, places - 1);
      const Array y = whole_numbers(dtype, lanes.with(places), Layout::column_major);
      for (const int mode : {TNR_SCATTER_ASSIGN, TNR_SCATTER_ADD}) {
        if (mode == TNR_SCATTER_ADD && dtype == DType::boolean) continue;
        expect_same_results(
            {TNR_KERNEL_SCATTER, {values, index}, {y}, tnr_axis_params{lanes.axis, mode}});
      }
    }
  });
}

DEVICE_TEST(kernel_gather_and_scatter_report_faults) {
  for (const int64_t length : {9, 2000}) {
    const Array listed = Array(DType::int32, {length}).randomize(1, 9);
    const Array indexed = Array(DType::int32, {5}).randomize();
    Array index = Array(DType::int64, {length}).randomize(0, 4);
    const tnr_axis_params adding{0, TNR_SCATTER_ADD};
    expect_same_error(
        {TNR_KERNEL_SCATTER,
         {Array(listed).set(1, INT32_MAX).set(2, INT32_MAX), index.set(1, 0).set(2, 0)},
         {indexed},
         adding});
    for (const long double bad : {-1.0L, 5.0L, 0x1p32L}) {
      index.set(7, bad);
      expect_same_error({TNR_KERNEL_GATHER, {indexed, index}, {listed}, tnr_axis_params{0, 0}});
      expect_same_error({TNR_KERNEL_SCATTER, {listed, index}, {indexed}, adding});
      expect_same_error(
          {TNR_KERNEL_SCATTER, {listed, index}, {indexed}, tnr_axis_params{0, TNR_SCATTER_ASSIGN}});
    }
  }
}

}  // namespace
}  // namespace tnr::test
