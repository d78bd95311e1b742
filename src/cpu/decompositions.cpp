// Solve and Cholesky, by Eigen. Both compute in double, which halves the code to compile.
#define EIGEN_DONT_PARALLELIZE
#ifndef EIGEN_NO_DEBUG
#define EIGEN_NO_DEBUG
#endif
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <limits>

#include "core/data_errors.h"
#include "cpu/element_types.h"
#include "cpu/general_kernels.h"

namespace tnr::cpu::general {
namespace {

using Matrix = Eigen::MatrixXd;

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
void solve_in_place(Eigen::Ref<Matrix> a, Eigen::Map<Matrix> b, double precision) {
  if (!all_finite(a.data(), a.size())) refuse_not_finite();
  const Eigen::PartialPivLU<Eigen::Ref<Matrix>> factors(a);
  for (Eigen::Index i = 0; i < a.rows(); ++i) {
    if (a(i, i) == 0) refuse_singular();
  }
  if (!(factors.rcond() >= precision)) refuse_singular();
  b = factors.solve(b);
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
    Eigen::Ref<Matrix> lower = read(context, source, space);
    const Eigen::LLT<Eigen::Ref<Matrix>> factors(lower);
    const int64_t rows = lower.rows();
    for (int64_t column = 1; column < rows; ++column) std::fill_n(space + column * rows, column, 0);
    if (factors.info() != Eigen::Success || !all_finite(space, lower.size())) refuse_not_definite();
    convert(context, column_major(space, y), y);
  }
}

}  // namespace tnr::cpu::general
