#ifndef TNR_CPU_MATRIX_H
#define TNR_CPU_MATRIX_H

#include <tnr/backend.h>

#include <cstdint>

namespace tnr::cpu {

// The last two axes of a view.
struct MatrixLayout {
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

// An axis of extent 1 gets stride 1, so that a vector counts as dense along it.
inline MatrixLayout matrix_layout(const tnr_view& view) {
  const int64_t rows = view.shape[view.rank - 2];
  const int64_t columns = view.shape[view.rank - 1];
  return {rows, columns, rows == 1 ? 1 : view.strides[view.rank - 2],
          columns == 1 ? 1 : view.strides[view.rank - 1]};
}

inline MatrixLayout transposed(const MatrixLayout& layout) {
  return {layout.columns, layout.rows, layout.column_stride, layout.row_stride};
}

inline int64_t matrix_count(const tnr_view& view) {
  int64_t count = 1;
  for (int axis = 0; axis < view.rank - 2; ++axis) count *= view.shape[axis];
  return count;
}

// The first element of a matrix, numbered in order over the leading axes.
template <class T>
T* matrix_data(const tnr_view& view, int64_t index) {
  T* data = static_cast<T*>(view.data);
  for (int axis = view.rank - 3; axis >= 0; --axis) {
    data += index % view.shape[axis] * view.strides[axis];
    index /= view.shape[axis];
  }
  return data;
}

}  // namespace tnr::cpu

#endif
