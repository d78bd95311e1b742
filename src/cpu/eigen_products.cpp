// The matrix product for any CPU. Eigen multiplies row-major blocks, and other strides are copied
// into that order first, so there is one instantiation for each type.
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_NO_DEBUG
// Eigen packs small blocks on the stack, but by itself does so only on some systems.
#define EIGEN_ALLOCA __builtin_alloca
#include <Eigen/Core>
#include <algorithm>
#include <cstdint>

#include "cpu/kernel_sets.h"
#include "cpu/lattice.h"
#include "cpu/matrix.h"

namespace tnr::cpu::portable {
namespace {

// Eigen's two packed blocks then take 96 KB of a worker's stack. The sizes do not depend on the
// number of threads, so neither does the result.
constexpr int64_t kBlockSide = 96;
template <class T>
constexpr int64_t kBlockDepth = 512 / sizeof(T);

template <class T>
struct Workspace {
  T a[kBlockSide * kBlockDepth<T>];
  T b[kBlockDepth<T> * kBlockSide];
  T y[kBlockSide * kBlockSide];
};

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Input = Eigen::Map<const Dense<T>, Eigen::Unaligned, Eigen::OuterStride<>>;

template <class T>
struct Block {
  T* data;
  MatrixLayout layout;
};

template <class T>
Block<T> block_of(const tnr_view& view, int64_t matrix, Range rows, Range columns) {
  const MatrixLayout whole = matrix_layout(view);
  return {matrix_data<T>(view, matrix) + rows.first * whole.row_stride +
              columns.first * whole.column_stride,
          {rows.count, columns.count, whole.row_stride, whole.column_stride}};
}

// A few rows at a time, so that a transposing copy uses each cache line that it touches.
template <class T>
void copy(const Block<T> from, const Block<T> to) {
  constexpr int64_t kBand = 8;
  for (int64_t first = 0; first < to.layout.rows; first += kBand) {
    const int64_t end = std::min(first + kBand, to.layout.rows);
    for (int64_t j = 0; j < to.layout.columns; ++j) {
      for (int64_t i = first; i < end; ++i) {
        to.data[i * to.layout.row_stride + j * to.layout.column_stride] =
            from.data[i * from.layout.row_stride + j * from.layout.column_stride];
      }
    }
  }
}

template <class T>
Input<T> row_major(const Block<T>& block, T* room) {
  const auto [rows, columns, row_stride, column_stride] = block.layout;
  if (column_stride == 1 && row_stride >= columns) {
    return {block.data, rows, columns, Eigen::OuterStride<>(row_stride)};
  }
  copy(block, {room, {rows, columns, columns, 1}});
  return {room, rows, columns, Eigen::OuterStride<>(columns)};
}

template <class T>
void multiply_block(const tnr_call& call, int64_t matrix, Range rows, Range columns,
                    Workspace<T>& space) {
  const int64_t depth = matrix_layout(call.inputs[0]).columns;
  Eigen::Map<Dense<T>> sums(space.y, rows.count, columns.count);
  sums.setZero();
  for (int64_t k = 0; k * kBlockDepth<T> < depth; ++k) {
    const Range steps = piece_of({0, depth}, kBlockDepth<T>, k);
    sums.noalias() += row_major(block_of<T>(call.inputs[0], matrix, rows, steps), space.a) *
                      row_major(block_of<T>(call.inputs[1], matrix, steps, columns), space.b);
  }
  copy<T>({space.y, {rows.count, columns.count, columns.count, 1}},
          block_of<T>(*call.outputs, matrix, rows, columns));
}

template <class T>
void matmul_as(Context& context, const tnr_call& call) {
  constexpr double kSmallestTask = 1e4;  // nanoseconds
  const MatrixLayout y = matrix_layout(*call.outputs);
  const int64_t down = ceil_divide(y.rows, kBlockSide);
  const int64_t across = ceil_divide(y.columns, kBlockSide);
  const Range blocks{0, matrix_count(*call.outputs) * down * across};
  const double work = 0.025 * sizeof(T) * static_cast<double>(element_count(call.inputs[0])) *
                      static_cast<double>(y.columns);
  const auto per_task =
      static_cast<int64_t>(kSmallestTask * static_cast<double>(blocks.count) / work) + 1;
  // Otherwise a worker that sat out the first call would allocate in a later one.
  for (Scratch& scratch : context.local) scratch.get<Workspace<T>>(1);
  context.pool.run(ceil_divide(blocks.count, per_task), work, [&](int64_t task, int thread) {
    const Range some = piece_of(blocks, per_task, task);
    for (int64_t block = some.first; block < some.first + some.count; ++block) {
      multiply_block(call, block / (down * across), piece_of({0, y.rows}, kBlockSide, block % down),
                     piece_of({0, y.columns}, kBlockSide, block / down % across),
                     *context.local[thread].get<Workspace<T>>(1));
    }
  });
}

void matmul(Context& context, const tnr_call& call) {
  (call.outputs->dtype == TNR_FLOAT32 ? matmul_as<float> : matmul_as<double>)(context, call);
}

}  // namespace

void add_product_kernels(KernelTable& table) { table[TNR_KERNEL_MATMUL] = {matmul}; }

}  // namespace tnr::cpu::portable
