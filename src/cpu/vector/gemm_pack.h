// Copies a block of an operand into panels that the tiles read from front to back.
#ifndef TNR_CPU_VECTOR_GEMM_PACK_H
#define TNR_CPU_VECTOR_GEMM_PACK_H

namespace tnr::cpu::TNR_ISA {

// Element (k, j) lies at data[steps[k].*offset + j * column_stride]. It is packed into panel
// j / width, which has `depth` rows of `width` elements. Zeros fill the last vector.
template <class T>
struct PackSource {
  const T* data;
  const Offsets* steps;
  int64_t Offsets::*offset;
  int64_t depth;
  int64_t columns;
  int64_t column_stride;
};

template <class T>
TNR_INLINE const T* row_of(const PackSource<T>& source, int64_t k) {
  return source.data + source.steps[k].*source.offset;
}

template <class T>
void pack_dense_rows(const PackSource<T> source, int64_t width, T* panels) {
  const int64_t whole = source.columns / kLanes<T> * kLanes<T>;
  const int rest = static_cast<int>(source.columns - whole);
  for (int64_t k = 0; k < source.depth; ++k) {
    const T* from = row_of(source, k);
    T* to = panels + k * width;
    for (int64_t j = 0, panel_end = width; j < whole; j += kLanes<T>) {
      store(to + j, load(from + j));
      if (j + kLanes<T> == panel_end) {
        panel_end += width;
        to += (source.depth - 1) * width;
      }
    }
    if (rest > 0) store(to + whole, load_first(from + whole, rest));
  }
}

constexpr int kSquare = 4;

template <class T>
TNR_INLINE void transpose_square(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  if constexpr (std::is_same_v<T, float>) {
    __m128 first = _mm_loadu_ps(from);
    __m128 second = _mm_loadu_ps(from + from_stride);
    __m128 third = _mm_loadu_ps(from + 2 * from_stride);
    __m128 fourth = _mm_loadu_ps(from + 3 * from_stride);
    _MM_TRANSPOSE4_PS(first, second, third, fourth);
    _mm_storeu_ps(to, first);
    _mm_storeu_ps(to + to_stride, second);
    _mm_storeu_ps(to + 2 * to_stride, third);
    _mm_storeu_ps(to + 3 * to_stride, fourth);
  } else {
#pragma GCC unroll 16
    for (int n = 0; n < kSquare * kSquare; ++n) {
      to[n / kSquare * to_stride + n % kSquare] = from[n % kSquare * from_stride + n / kSquare];
    }
  }
}

template <class T>
TNR_INLINE bool rows_interleave(const PackSource<T>& source, int64_t k) {
  if (k + kSquare > source.depth) return false;
  const T* first = row_of(source, k);
  return row_of(source, k + 1) == first + 1 && row_of(source, k + 2) == first + 2 &&
         row_of(source, k + 3) == first + 3;
}

// One panel, from any strides. A transposed operand moves in squares.
template <class T>
void pack_strided_panel(const PackSource<T> source, int64_t width, T* panel) {
  const int64_t stride = source.column_stride;
  const int64_t last_vector = (source.columns - 1) / kLanes<T> * kLanes<T>;
  if (source.columns % kLanes<T> != 0) {
    for (int64_t k = 0; k < source.depth; ++k) store(panel + k * width + last_vector, Vector<T>{});
  }
  for (int64_t k = 0; k < source.depth;) {
    const T* from = row_of(source, k);
    T* to = panel + k * width;
    const int rows = rows_interleave(source, k) ? kSquare : 1;
    int64_t j = 0;
    for (; rows == kSquare && j + kSquare <= source.columns; j += kSquare) {
      transpose_square(from + j * stride, stride, to + j, width);
    }
    for (; j < source.columns; ++j) {
      for (int i = 0; i < rows; ++i) to[i * width + j] = from[j * stride + i];
    }
    k += rows;
  }
}

template <class T>
void pack(const PackSource<T>& source, int64_t width, T* panels) {
  if (source.column_stride == 1) return pack_dense_rows(source, width, panels);
  for (int64_t first = 0; first < source.columns; first += width) {
    PackSource<T> part = source;
    part.data += first * source.column_stride;
    part.columns = std::min(width, source.columns - first);
    pack_strided_panel(part, width, panels + first * source.depth);
  }
}

}  // namespace tnr::cpu::TNR_ISA

#endif
