// Plain loops in place of the CPU kernels that use Eigen, which comes with R.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "cpu/general_kernels.h"
#include "cpu/kernel_sets.h"

namespace tnr::cpu {
namespace {

// A stack of matrices as row-major doubles.
class Stack {
 public:
  explicit Stack(const tnr_view& like)
      : rows(like.shape[like.rank - 2]),
        columns(like.shape[like.rank - 1]),
        values_(element_count(like)),
        view_(like) {
    view_.data = values_.data();
    view_.dtype = TNR_FLOAT64;
    int64_t stride = 1;
    for (int axis = like.rank - 1; axis >= 0; stride *= like.shape[axis--])
      view_.strides[axis] = stride;
  }
  Stack(Context& context, const tnr_view& from) : Stack(from) {
    general::copy(context, {TNR_KERNEL_COPY, 1, 1, &from, &view_, nullptr});
  }

  void write(Context& context, const tnr_view& to) const {
    general::copy(context, {TNR_KERNEL_COPY, 1, 1, &view_, &to, nullptr});
  }
  int64_t size() const { return element_count(view_) / rows / columns; }
  double* row(int64_t matrix, int64_t index) { return &values_[(matrix * rows + index) * columns]; }

  const int64_t rows, columns;

 private:
  std::vector<double> values_;
  tnr_view view_;
};

void add_multiple(double* to, const double* from, double factor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

void matmul(Context& context, const tnr_call& call) {
  Stack a(context, call.inputs[0]);
  Stack b(context, call.inputs[1]);
  Stack y(call.outputs[0]);
  for (int64_t m = 0; m < y.size(); ++m) {
    for (int64_t i = 0; i < a.rows; ++i) {
      for (int64_t k = 0; k < b.rows; ++k)
        add_multiple(y.row(m, i), b.row(m, k), a.row(m, i)[k], y.columns);
    }
  }
  y.write(context, call.outputs[0]);
}

// Gauss and Jordan's elimination, which leaves the solution in b.
void eliminate(Stack& a, Stack& b, int64_t m, double precision) {
  const double* entries = a.row(m, 0);
  double largest = 0;
  for (int64_t i = 0; i < a.rows * a.rows; ++i) {
    if (!std::isfinite(entries[i]))
      fail(ErrorKind::data, {"The matrix holds NaN, NA or Inf.\nReplace those values first."});
    largest = std::max(largest, std::abs(entries[i]));
  }
  for (int64_t k = 0; k < a.rows; ++k) {
    int64_t pivot = k;
    for (int64_t i = k; i < a.rows; ++i)
      pivot = std::abs(a.row(m, i)[k]) > std::abs(a.row(m, pivot)[k]) ? i : pivot;
    if (std::abs(a.row(m, pivot)[k]) <= precision * largest) {
      fail(ErrorKind::data, {"The matrix is singular to working precision.\nRemove dependent rows "
                             "or columns, or use float64."});
    }
    for (Stack* side : {&a, &b}) {
      if (pivot != k)
        std::swap_ranges(side->row(m, k), side->row(m, k) + side->columns, side->row(m, pivot));
    }
    const double divisor = a.row(m, k)[k];
    for (Stack* side : {&a, &b})
      std::for_each(side->row(m, k), side->row(m, k) + side->columns,
                    [&](double& x) { x /= divisor; });
    for (int64_t i = 0; i < a.rows; ++i) {
      const double factor = i == k ? 0 : -a.row(m, i)[k];
      for (Stack* side : {&a, &b})
        add_multiple(side->row(m, i), side->row(m, k), factor, side->columns);
    }
  }
}

}  // namespace

void portable::add_product_kernels(KernelTable& table) { table[TNR_KERNEL_MATMUL] = {matmul}; }

void general::solve(Context& context, const tnr_call& call) {
  Stack a(context, call.inputs[0]);
  Stack b(context, call.inputs[1]);
  const double precision = call.inputs[0].dtype == TNR_FLOAT32
                               ? std::numeric_limits<float>::epsilon()
                               : std::numeric_limits<double>::epsilon();
  for (int64_t m = 0; m < a.size(); ++m) eliminate(a, b, m, precision);
  b.write(context, call.outputs[0]);
}

void general::cholesky(Context& context, const tnr_call& call) {
  Stack a(context, call.inputs[0]);
  Stack y(call.outputs[0]);
  for (int64_t m = 0; m < a.size(); ++m) {
    for (int64_t i = 0; i < a.rows; ++i) {
      double* rest = a.row(m, i) + i;
      for (int64_t k = 0; k < i; ++k)
        add_multiple(rest, y.row(m, k) + i, -y.row(m, k)[i], a.rows - i);
      if (!(rest[0] > 0 && std::isfinite(rest[0]))) {
        fail(ErrorKind::data, {"The matrix is not positive definite.\nCheck it for missing values, "
                               "or add a little to its diagonal."});
      }
      add_multiple(y.row(m, i) + i, rest, 1 / std::sqrt(rest[0]), a.rows - i);
    }
  }
  y.write(context, call.outputs[0]);
}

}  // namespace tnr::cpu
