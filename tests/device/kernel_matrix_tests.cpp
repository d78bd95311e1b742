// Products, solve and Cholesky. The CPU's last two need Eigen, so their results are multiplied out
// in plain loops instead.
#include "kernel_cases.h"

namespace tnr::test {
namespace {

// Gives a stack's entry from the matrix, row and column.
auto entries_of(const Array& stack, int64_t rows, int64_t columns) {
  std::vector<double> values(stack.count());
  for (int64_t i = 0; i < stack.count(); ++i) values[i] = static_cast<double>(stack.get(i));
  return [=](int64_t matrix, int64_t i, int64_t j) {
    return values[(matrix * rows + i) * columns + j];
  };
}

// The largest gap between a product's entries and those wanted. NaN counts as infinite.
template <class Left, class Right, class Wanted>
double residual(const Extents& shape, const Left& left, const Right& right, const Wanted& wanted) {
  double worst = 0;
  for (int64_t at = 0; at < shape[0] * shape[1] * shape[2]; ++at) {
    const int64_t matrix = at / shape[2] / shape[1];
    const int64_t i = at / shape[2] % shape[1];
    const int64_t j = at % shape[2];
    double gap = wanted(matrix, i, j);
    for (int64_t k = 0; k < shape[1]; ++k) gap -= left(matrix, i, k) * right(matrix, k, j);
    worst = std::isnan(gap) ? INFINITY : std::max(worst, std::abs(gap));
  }
  return worst;
}

void check_solve(DType dtype, int64_t count, int64_t n, int64_t m, Layout layout) {
  // Each row's large entry lies off the diagonal, which is zero, so every column needs a pivot.
  Array a = Array(dtype, {count, n, n}, layout).randomize();
  for (int64_t row = 0; row < count * n; ++row) {
    a.set(row * n + row % n, 0).set(row * n + (row + 1) % n, static_cast<double>(n));
  }
  const Array b = Array(dtype, {count, n, m}, Layout::repeated).randomize();
  const Outcome outcome =
      run_on(plain_gpu(), {TNR_KERNEL_SOLVE, {a, b}, {Array(dtype, {count, n, m}, layout)}});
  const double gap = residual({count, n, m}, entries_of(a, n, n),
                              entries_of(outcome.outputs[0], n, m), entries_of(b, n, m));
  expect(outcome.error.empty() && gap <= rounding_of(dtype),
         join({"a system of ", n, " is off by ", gap, " ", outcome.error}));
}

void check_cholesky(DType dtype, int64_t count, int64_t n, Layout layout) {
  Array a = Array(dtype, {count, n, n}, layout).randomize();
  for (int64_t row = 0; row < count * n; ++row) {
    for (int64_t j = 0; j <= row % n; ++j)
      a.set(row * n + j, j < row % n ? NAN : static_cast<double>(n));
  }
  const Outcome outcome =
      run_on(plain_gpu(), {TNR_KERNEL_CHOLESKY, {a}, {Array(dtype, {count, n, n})}});
  const auto y = entries_of(outcome.outputs[0], n, n);
  const auto upper = entries_of(a, n, n);
  const double gap = residual(
      {count, n, n},
      [&](int64_t matrix, int64_t i, int64_t k) { return k <= i ? y(matrix, k, i) : 0; }, y,
      [&](int64_t matrix, int64_t i, int64_t j) {
        return upper(matrix, std::min(i, j), std::max(i, j));
      });
  expect(outcome.error.empty() && gap <= static_cast<double>(n) * rounding_of(dtype),
         join({"a factor of ", n, " is off by ", gap, " ", outcome.error}));
}

DEVICE_TEST(kernel_decompositions_reproduce_their_inputs) {
  for (const DType dtype : kFloats) {
    for (const Layout layout : kLayouts) {
      for (const int64_t n : {1, 4, 37}) {
        check_solve(dtype, 2, n, 3, layout);
        check_cholesky(dtype, 2, n, layout);
      }
    }
  }
  // More matrices than blocks, and matrices that several blocks share.
  check_solve(DType::float64, for_card(35), 2, 1, Layout::column_major);
  check_solve(DType::float64, 2, 35, 401, Layout::column_major);
  check_cholesky(DType::float64, 2, 131, Layout::column_major);
}

DEVICE_TEST(kernel_decompositions_refuse_unfit_matrices) {
  const auto expect_outcome = [](tnr_kernel kernel, DType dtype, std::array<double, 4> entries,
                                 const std::string& start) {
    Array a(dtype, {2, 2});
    for (int i = 0; i < 4; ++i) a.set(i, entries.at(i));
    const std::string error =
        run_on(plain_gpu(), {kernel, std::vector(kernel == TNR_KERNEL_SOLVE ? 2 : 1, a), {a}})
            .error;
    expect(start.empty() ? error.empty() : error.rfind("data: The matrix " + start, 0) == 0,
           join({"\"", error, "\" says \"", start, "\""}));
  };
  for (const DType dtype : kFloats) {
    const double step = dtype == DType::float32 ? 0x1p-23 : 0x1p-52;
    expect_outcome(TNR_KERNEL_SOLVE, dtype, {0, 0, 0, 0}, "is singular");
    expect_outcome(TNR_KERNEL_SOLVE, dtype, {1, 2, 2, 4}, "is singular");
    expect_outcome(TNR_KERNEL_SOLVE, dtype, {0.3, 0.7, 0.3, 0.7}, "is singular");
    expect_outcome(TNR_KERNEL_SOLVE, dtype, {1, 1, 1, 1 + 2 * step}, "is singular");
    expect_outcome(TNR_KERNEL_SOLVE, dtype, {1, 1, 1, 1 + 8 * step}, "");
    expect_outcome(TNR_KERNEL_SOLVE, dtype, {1, NAN, 0, 1}, "holds NaN");
    expect_outcome(TNR_KERNEL_SOLVE, dtype, {INFINITY, 0, 0, 1}, "holds NaN");
    for (const double last : {1.0, 4.0, double{NAN}, double{INFINITY}}) {
      expect_outcome(TNR_KERNEL_CHOLESKY, dtype, {1, 2, 2, last}, "is not positive definite");
    }
  }
}

// The condition numbers of Hilbert's matrices pass 1 / epsilon at these sizes.
DEVICE_TEST(kernel_solve_draws_the_line_at_working_precision) {
  for (const auto& [dtype, first_singular] : {std::pair{DType::float32, 6}, {DType::float64, 12}}) {
    for (const int n : {first_singular - 1, first_singular}) {
      Array a(dtype, {n, n});
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j < n; ++j) a.set(i * n + j, 1.0 / (i + j + 1));
      }
      EXPECT(run_on(plain_gpu(), {TNR_KERNEL_SOLVE, {a, a}, {a}}).error.empty() ==
             (n < first_singular));
    }
  }
}

// The views are attention's. Few heads are multiplied where they lie, and many small ones copied.
DEVICE_TEST(kernel_products_of_heads_take_the_fewest_launches) {
  for (const auto& [heads, copies, products] : {std::array{1, 0, 1}, {3, 0, 3}, {4, 2, 1}}) {
    const auto mixed = [&, heads = heads](Device& device) {
      const Tensor weights = to_device(noise({5, heads, 7, 7}, 1).tensor(), device);
      const Tensor values = to_device(noise({5, 7, heads, 4}, 2).tensor(), device);
      Tensor y = device.empty(values.type());
      const Tensor from = values.permuted({0, 2, 1, 3});
      const Tensor to = y.permuted({0, 2, 1, 3});
      device.launch(TNR_KERNEL_MATMUL, {weights, from}, {to});
      return y;
    };
    const int64_t launches = plain_gpu().option("count:launches");
    const int64_t calls = stand_in_counter("cublas_calls");
    const Tensor y = mixed(plain_gpu());
    EXPECT(plain_gpu().option("count:launches") == launches + copies);
    EXPECT(!on_stand_in() || stand_in_counter("cublas_calls") == calls + products);
    expect_close(y, mixed(cpu_device()), 1e-5, "the heads' products");
  }
}

}  // namespace
}  // namespace tnr::test
