// The element-wise kernels against the CPU's.
#include "kernel_cases.h"

namespace tnr::test {
namespace {

constexpr long double kInt64Top = INT64_MAX;

// Ordinary numbers, after the ones at which functions have their edges.
Array awkward_floats(DType dtype, const Extents& shape, Layout layout) {
  Array x = Array(dtype, shape, layout).randomize(-4, 4);
  int64_t position = 0;
  for (const double value : {0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 2.5, 1e-20, 200.0, -200.0,
                             double{INFINITY}, -double{INFINITY}, double{NAN}}) {
    x.set(position++, value);
  }
  return x;
}

DEVICE_TEST(kernel_copy_converts_between_all_types_and_layouts) {
  // The second shape goes through tiles, with partial ones on both sides.
  for (const Extents& shape : {Extents{3, 5, 7}, Extents{45, 2, 37}}) {
    for (const DType from : kTypes) {
      for (const DType to : kTypes) {
        const Array x = Array(from, shape, Layout::column_major).randomize(-99, 99);
        expect_same_results({TNR_KERNEL_COPY, {x}, {Array(to, shape)}});
      }
    }
  }
  for (const Extents& shape :
       {Extents{}, Extents{2, 3, 2, 1, 2, 3, 2, 2, 1, 2, 2, 3}, Extents{for_card(301), 233}}) {
    for (const Layout layout : kLayouts) {
      for (const Layout source : {Layout::row_major, Layout::reversed, Layout::repeated}) {
        const Array x = Array(DType::float32, shape, source).randomize();
        expect_same_results({TNR_KERNEL_COPY, {x}, {Array(DType::float32, shape, layout)}});
      }
    }
  }
}

DEVICE_TEST(kernel_copy_refuses_what_does_not_fit) {
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    const auto refuse = [&](DType from, long double value, DType to) {
      const Array x = Array(from, {40, 40}, layout).randomize().set(777, value);
      expect_same_error({TNR_KERNEL_COPY, {x}, {Array(to, {40, 40})}});
    };
    refuse(DType::float32, NAN, DType::boolean);
    refuse(DType::float64, NAN, DType::int64);
    refuse(DType::float32, 0x1p31, DType::int32);
    refuse(DType::int64, -0x1p31 - 1, DType::int32);
  }
}

DEVICE_TEST(kernel_fill_and_iota) {
  for (const Layout layout : kLayouts) {
    for (const DType dtype : kTypes) {
      expect_same_results({TNR_KERNEL_FILL,
                           {},
                           {Array(dtype, {for_card(91), 101}, layout)},
                           tnr_fill_params{-2.5}});
    }
    for (const DType dtype : kIntegers) {
      expect_same_results({TNR_KERNEL_IOTA, {}, {Array(dtype, {for_card(9001)}, layout)}});
    }
  }
  expect_same_error({TNR_KERNEL_FILL, {}, {Array(DType::int32, {1})}, tnr_fill_params{1e10}});
}

DEVICE_TEST(kernel_unary_functions) {
  for (int function = 0; function <= TNR_UNARY_SOFTPLUS; ++function) {
    const tnr_function_params params{function};
    const Layout layout = kLayouts.at(function % kLayouts.size());
    for (const DType dtype : kFloats) {
      const Array x = awkward_floats(dtype, {17, 19}, layout);
      expect_same_results({TNR_KERNEL_UNARY, {x}, {Array(dtype, {17, 19})}, params},
                          4 * rounding_of(dtype));
    }
    for (const DType dtype : kIntegers) {
      if (function > TNR_UNARY_SIGN) continue;
      const Array x = Array(dtype, {for_card(211), 199}, layout).randomize(-9, 9);
      expect_same_results({TNR_KERNEL_UNARY, {}, {x}, params, true});
    }
  }
  const Array lowest = vector_of(DType::int32, {1, INT32_MIN});
  expect_same_error({TNR_KERNEL_UNARY, {lowest}, {lowest}, tnr_function_params{TNR_UNARY_ABS}});
}

void check_binary(int function, DType dtype) {
  // Every pair of awkward numbers meets, since `b` is transposed.
  constexpr int64_t kSide = 23;
  Array a(dtype, {kSide, kSide}, Layout::repeated);
  Array b(dtype, {kSide, kSide}, Layout::spaced);
  const Array values = is_float(dtype) ? awkward_floats(dtype, {kSide}, Layout::row_major)
                                       : Array(dtype, {kSide}).randomize(-9, 9);
  const bool divides = function == TNR_BINARY_MODULO || function == TNR_BINARY_FLOOR_DIVIDE;
  for (int64_t i = 0; i < a.count(); ++i) {
    const long double right = values.get(i / kSide);
    a.set(i, values.get(i % kSide));
    b.set(i, divides && !is_float(dtype) && right == 0 ? -1 : right);
  }
  const bool compares = function >= TNR_BINARY_EQUAL && function <= TNR_BINARY_LESS_EQUAL;
  const Array y(compares ? DType::boolean : dtype, {kSide, kSide}, Layout::column_major);
  expect_same_results({TNR_KERNEL_BINARY, {a, b}, {y}, tnr_function_params{function}},
                      (function == TNR_BINARY_POLYGAMMA ? 100 : 1) * rounding_of(dtype));
}

DEVICE_TEST(kernel_binary_functions) {
  for (const DType dtype : kTypes) {
    const int first = dtype == DType::boolean ? TNR_BINARY_MINIMUM : TNR_BINARY_ADD;
    const int last = is_float(dtype) ? TNR_BINARY_GATE : TNR_BINARY_LESS_EQUAL;
    for (int function = first; function <= last; ++function) check_binary(function, dtype);
  }
  const Extents shape{for_card(211), 199};
  expect_same_results({TNR_KERNEL_BINARY,
                       {Array(DType::float32, shape, Layout::repeated).randomize()},
                       {Array(DType::float32, shape).randomize()},
                       tnr_function_params{TNR_BINARY_SUBTRACT},
                       true});
}

DEVICE_TEST(kernel_binary_integer_faults) {
  const auto refuse = [](int function, DType dtype, long double a, long double b) {
    const Array left = vector_of(dtype, {1, a});
    expect_same_error({TNR_KERNEL_BINARY,
                       {left, vector_of(dtype, {1, b})},
                       {left},
                       tnr_function_params{function}});
  };
  refuse(TNR_BINARY_ADD, DType::int32, INT32_MAX, 1);
  refuse(TNR_BINARY_SUBTRACT, DType::int64, -kInt64Top, 2);
  refuse(TNR_BINARY_MULTIPLY, DType::int64, 0x1p32, 0x1p31);
  refuse(TNR_BINARY_MODULO, DType::int32, 5, 0);
  refuse(TNR_BINARY_FLOOR_DIVIDE, DType::int64, -kInt64Top - 1, -1);
}

DEVICE_TEST(kernel_select) {
  const Extents shape{13, 5, 11};
  for (const DType dtype : kTypes) {
    expect_same_results({TNR_KERNEL_SELECT,
                         {Array(DType::boolean, shape, Layout::column_major).randomize(),
                          Array(dtype, shape, Layout::repeated).randomize(-99, 99),
                          Array(dtype, shape, Layout::reversed).randomize(-99, 99)},
                         {Array(dtype, shape, Layout::spaced)}});
  }
}

DEVICE_TEST(kernel_random_numbers_are_those_of_the_cpu) {
  const Array key = Array(DType::int64, {2}, Layout::spaced).set(0, 0x1234567890ABC).set(1, 7);
  for (const DType dtype : kFloats) {
    for (const int64_t count : {int64_t{1}, for_card(33001)}) {
      const Array y(dtype, {count});
      expect_same_results({TNR_KERNEL_RANDOM, {key}, {y}, tnr_random_params{TNR_UNIFORM, 3}});
      expect_same_results({TNR_KERNEL_RANDOM, {key}, {y}, tnr_random_params{TNR_NORMAL, 4}},
                          2 * rounding_of(dtype));
    }
  }
}

}  // namespace
}  // namespace tnr::test
