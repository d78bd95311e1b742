// A matrix times a few columns, where both are dense along the sum. A tile would use few lanes in
// each of its vectors, so here the vectors run along the sum instead.
#ifndef TNR_CPU_VECTOR_GEMM_DOT_H
#define TNR_CPU_VECTOR_GEMM_DOT_H

namespace tnr::cpu::TNR_ISA {

template <class T>
struct Dots {
  const T* a;
  const T* b;
  T* y;
  int64_t a_stride;  // between rows
  int64_t b_stride;  // between columns
  int64_t depth;
  MatrixLayout y_layout;
  const T* bias;  // may be null
  bool bias_by_row;
  bool relu;
};

template <class T>
TNR_INLINE T lane_sum(Vector<T> vector) {
  T lanes[kLanes<T>];
  store(lanes, vector);
#pragma GCC unroll 4
  for (int half = kLanes<T> / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
  }
  return lanes[0];
}

// Adds the given steps of several rows to their totals.
template <int Rows, class T>
TNR_INLINE void add_dots(const Dots<T>& dots, const T* a, const T* column, Range steps,
                         double* totals) {
  Vector<T> sums[Rows] = {};
  const int64_t end = steps.first + steps.count;
  int64_t k = steps.first;
  for (; k + kLanes<T> <= end; k += kLanes<T>) {
    const Vector<T> b = load(column + k);
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      sums[i] = multiply_add(load(a + i * dots.a_stride + k), b, sums[i]);
    }
  }
  const int rest = static_cast<int>(end - k);
#pragma GCC unroll 4
  for (int i = 0; i < Rows; ++i) {
    if (rest > 0) {
      sums[i] = multiply_add(load_first(a + i * dots.a_stride + k, rest),
                             load_first(column + k, rest), sums[i]);
    }
    totals[i] += lane_sum<T>(sums[i]);
  }
}

// Long sums go in blocks, to keep their accuracy.
template <int Rows, class T>
void write_dots(const Dots<T>& dots, int64_t first_row, int64_t column) {
  constexpr int64_t kBlock = kBlockDepth * kLanes<T>;
  double totals[Rows] = {};
  for (int64_t block = 0; block * kBlock < dots.depth; ++block) {
    add_dots<Rows>(dots, dots.a + first_row * dots.a_stride, dots.b + column * dots.b_stride,
                   piece_of({0, dots.depth}, kBlock, block), totals);
  }
  for (int64_t i = 0, row = first_row; i < Rows; ++i, ++row) {
    if (dots.bias != nullptr) totals[i] += dots.bias[dots.bias_by_row ? row : column];
    dots.y[row * dots.y_layout.row_stride + column * dots.y_layout.column_stride] =
        static_cast<T>(dots.relu ? relu(totals[i]) : totals[i]);
  }
}

template <class T>
void run_dots(Context& context, const Dots<T>& dots) {
  const int64_t rows = dots.y_layout.rows;
  const int64_t columns = dots.y_layout.columns;
  constexpr int kRows = 4;
  constexpr int64_t kSmallestTask = int64_t{1} << 16;  // elements of a
  const int64_t per_task = ceil_divide(kSmallestTask, kRows * dots.depth) * kRows;
  const double nanoseconds = 0.02 * sizeof(T) * static_cast<double>(rows * dots.depth * columns);
  context.pool.run(ceil_divide(rows, per_task), nanoseconds, [&](int64_t task, int) {
    const Range some = piece_of({0, rows}, per_task, task);
    int64_t row = some.first;
    for (; row + kRows <= some.first + some.count; row += kRows) {
      for (int64_t j = 0; j < columns; ++j) write_dots<kRows>(dots, row, j);
    }
    for (; row < some.first + some.count; ++row) {
      for (int64_t j = 0; j < columns; ++j) write_dots<1>(dots, row, j);
    }
  });
}

}  // namespace tnr::cpu::TNR_ISA

#endif
