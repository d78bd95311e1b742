// Solve and Cholesky. Both compute in double, which halves the code to compile. Eigen works on the
// blocks; the loops over them are here, since its own cannot be interrupted.
#define EIGEN_DONT_PARALLELIZE
#ifndef EIGEN_NO_DEBUG
#define EIGEN_NO_DEBUG
#endif
#include <Eigen/Cholesky>
#include <algorithm>
#include <limits>
#include <vector>

#include "core/data_errors.h"
#include "core/interruption.h"
#include "cpu/element_types.h"
#include "cpu/general_kernels.h"

namespace tnr::cpu::general {
namespace {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using MatrixRef = Eigen::Ref<Matrix>;

constexpr Index kBlock = 128;
constexpr Index kStrip = 256;

// c -= a b
void subtract_product(MatrixRef c, const MatrixRef& a, const MatrixRef& b) {
  for (Index first = 0; first < c.cols(); first += kStrip) {
    interruption_point();
    const Index width = std::min(kStrip, c.cols() - first);
    c.middleCols(first, width).noalias() -= a * b.middleCols(first, width);
  }
}

// Solves with one triangle of `a`, in place. The lower one has ones on its diagonal.
template <int kTriangle>
void substitute(MatrixRef a, MatrixRef b) {
  const Index size = a.rows();
  for (Index done = 0; done < size; done += kBlock) {
    const Index width = std::min(kBlock, size - done);
    const Index rest = size - done - width;
    const Index here = kTriangle == Eigen::Upper ? rest : done;
    const Index others = kTriangle == Eigen::Upper ? 0 : done + width;
    const auto triangle = a.block(here, here, width, width).template triangularView<kTriangle>();
    if (b.cols() == 1) {
      triangle.solveInPlace(b.col(0).segment(here, width));
    } else {
      triangle.solveInPlace(b.middleRows(here, width));
    }
    subtract_product(b.middleRows(others, rest), a.block(others, here, rest, width),
                     b.middleRows(here, width));
  }
}

// P a = L U with partial pivoting, made in place.
class LuFactors {
 public:
  explicit LuFactors(const MatrixRef& a)
      : a_(a), pivots_(a.rows()), norm_(a.cwiseAbs().colwise().sum().maxCoeff()) {
    factor(0, a_.cols());
  }

  void solve(const MatrixRef& b) const {
    swap_rows(b, 0, a_.rows());
    substitute<Eigen::UnitLower>(a_, b);
    substitute<Eigen::Upper>(a_, b);
  }

  // In the 1-norm, by Hager's (1984) estimate and Higham's (1988) extra trial. The pivots only
  // reorder the inverse's columns, so L U serves for a.
  double reciprocal_condition() const {
    const Index size = a_.rows();
    Eigen::VectorXd x(size);
    const auto norm_of_solution = [&] {
      substitute<Eigen::UnitLower>(a_, x);
      substitute<Eigen::Upper>(a_, x);
      return x.lpNorm<1>();
    };
    const auto count = static_cast<double>(size);
    for (Index i = 0; i < size; ++i)
      x[i] = (i % 2 == 0 ? 1 : -1) * (1 + static_cast<double>(i) / count);
    const double trial = norm_of_solution() / (1.5 * count);
    x.setConstant(1 / count);
    double largest = norm_of_solution();
    for (int round = 0; round < 4; ++round) {
      for (Index i = 0; i < size; ++i) x[i] = x[i] < 0 ? -1 : 1;
      a_.triangularView<Eigen::Upper>().transpose().solveInPlace(x);
      a_.triangularView<Eigen::UnitLower>().transpose().solveInPlace(x);
      Index steepest = 0;
      x.cwiseAbs().maxCoeff(&steepest);
      x = Eigen::VectorXd::Unit(size, steepest);
      const double norm = norm_of_solution();
      if (norm <= largest) break;
      largest = norm;
    }
    return 1 / std::max(largest, trial) / norm_;
  }

 private:
  void swap_rows(MatrixRef b, Index first, Index end) const {
    for (Index column = 0; column < b.cols(); ++column) {
      for (Index row = first; row < end; ++row) std::swap(b(row, column), b(pivots_[row], column));
    }
  }

  // The columns from `first` to `end`, by halves, so that products do most of the work.
  void factor(Index first, Index end) {  // NOLINT(misc-no-recursion)
    if (end - first <= 8) return eliminate(first, end);
    const Index left = (end - first) / 2;
    const Index middle = first + left;
    const Index right = end - middle;
    const Index below = a_.rows() - middle;
    factor(first, middle);
    swap_rows(a_.middleCols(middle, right), first, middle);
    substitute<Eigen::UnitLower>(a_.block(first, first, left, left),
                                 a_.block(first, middle, left, right));
    for (Index k = first; k < middle; k += kStrip) {
      const Index depth = std::min(kStrip, middle - k);
      subtract_product(a_.block(middle, middle, below, right), a_.block(middle, k, below, depth),
                       a_.block(k, middle, depth, right));
    }
    factor(middle, end);
    swap_rows(a_.middleCols(first, left), middle, end);
  }

  void eliminate(Index first, Index end) {
    for (Index k = first; k < end; ++k) {
      const Index below = a_.rows() - k - 1;
      if (a_.col(k).tail(below + 1).cwiseAbs().maxCoeff(&pivots_[k]) == 0) refuse_singular();
      pivots_[k] += k;
      swap_rows(a_.middleCols(first, end - first), k, k + 1);
      a_.col(k).tail(below) /= a_(k, k);
      for (Index j = k + 1; j < end; ++j) a_.col(j).tail(below) -= a_(k, j) * a_.col(k).tail(below);
    }
  }

  MatrixRef a_;
  std::vector<Index> pivots_;
  double norm_;
};

// Leaves L in the lower triangle, and anything in the upper.
void factor_lower(MatrixRef a) {
  for (Index first = 0; first < a.rows(); first += kBlock) {
    const Index width = std::min(kBlock, a.rows() - first);
    const Index next = first + width;
    MatrixRef corner = a.block(first, first, width, width);
    const Eigen::LLT<MatrixRef> factors(corner);
    if (factors.info() != Eigen::Success) refuse_not_definite();
    MatrixRef panel = a.block(next, first, a.rows() - next, width);
    if (panel.rows() > 0) factors.matrixU().solveInPlace<Eigen::OnTheRight>(panel);
    for (Index done = 0; done < panel.rows(); done += kBlock) {
      const Index rows = panel.rows() - done;
      Matrix across = panel.middleRows(done, std::min(kBlock, rows)).transpose();
      subtract_product(a.block(next + done, next + done, rows, across.cols()),
                       panel.bottomRows(rows), across);
    }
  }
}

// One matrix of a stack.
tnr_view matrix_at(const tnr_view& stack, int64_t index) {
  const int rows = stack.rank - 2;
  int64_t offset = 0;
  for (int axis = rows - 1; axis >= 0; --axis) {
    offset += index % stack.shape[axis] * stack.strides[axis];
    index /= stack.shape[axis];
  }
  return {data_of<char>(stack) + offset * element_size(stack.dtype),
          stack.dtype,
          2,
          {stack.shape[rows], stack.shape[rows + 1]},
          {stack.strides[rows], stack.strides[rows + 1]}};
}

int64_t matrix_size(const tnr_view& stack) {
  return stack.shape[stack.rank - 2] * stack.shape[stack.rank - 1];
}

tnr_view column_major(double* data, const tnr_view& like) {
  return {data, TNR_FLOAT64, 2, {like.shape[0], like.shape[1]}, {1, like.shape[0]}};
}

void convert(Context& context, const tnr_view& from, const tnr_view& to) {
  copy(context, {TNR_KERNEL_COPY, 1, 1, &from, &to, nullptr});
}

Eigen::Map<Matrix> read(Context& context, const tnr_view& matrix, double* space) {
  convert(context, matrix, column_major(space, matrix));
  return {space, matrix.shape[0], matrix.shape[1]};
}

bool all_finite(const double* values, int64_t count) {
  return std::all_of(values, values + count, [](double value) { return std::isfinite(value); });
}

// Leaves the solution in b.
void solve_in_place(const MatrixRef& a, const MatrixRef& b, double precision) {
  if (!all_finite(a.data(), a.size())) refuse_not_finite();
  const LuFactors factors(a);
  if (!(factors.reciprocal_condition() >= precision)) refuse_singular();
  factors.solve(b);
}

}  // namespace

void solve(Context& context, const tnr_call& call) {
  const tnr_view& a = call.inputs[0];
  const tnr_view& b = call.inputs[1];
  const double precision = a.dtype == TNR_FLOAT32 ? std::numeric_limits<float>::epsilon()
                                                  : std::numeric_limits<double>::epsilon();
  auto* left = context.shared.get<double>(matrix_size(a) + matrix_size(b));
  double* right = left + matrix_size(a);
  for (int64_t index = 0; index < element_count(a) / matrix_size(a); ++index) {
    solve_in_place(read(context, matrix_at(a, index), left),
                   read(context, matrix_at(b, index), right), precision);
    const tnr_view y = matrix_at(call.outputs[0], index);
    convert(context, column_major(right, y), y);
  }
}

void cholesky(Context& context, const tnr_call& call) {
  const tnr_view& a = call.inputs[0];
  auto* space = context.shared.get<double>(matrix_size(a));
  for (int64_t index = 0; index < element_count(a) / matrix_size(a); ++index) {
    // Eigen is quickest on a lower triangle, so both matrices are taken transposed.
    tnr_view source = matrix_at(a, index);
    tnr_view y = matrix_at(call.outputs[0], index);
    std::swap(source.strides[0], source.strides[1]);
    std::swap(y.strides[0], y.strides[1]);
    const MatrixRef lower = read(context, source, space);
    factor_lower(lower);
    const int64_t rows = lower.rows();
    for (int64_t column = 1; column < rows; ++column) std::fill_n(space + column * rows, column, 0);
    if (!all_finite(space, lower.size())) refuse_not_definite();
    convert(context, column_major(space, y), y);
  }
}

}  // namespace tnr::cpu::general
