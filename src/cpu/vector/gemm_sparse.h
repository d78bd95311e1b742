// A product that skips the zeros of a. After a ReLU, half or more of a layer's inputs are zero, and
// so is half or more of its gradient.
//
// A square of b stays in the L1 cache. Each row of a adds up the rows of that square for which its
// own element is not zero.
#ifndef TNR_CPU_VECTOR_GEMM_SPARSE_H
#define TNR_CPU_VECTOR_GEMM_SPARSE_H

namespace tnr::cpu::TNR_ISA {

// Each operand has a stride of 1 along one of its axes.
struct SparseOperands {
  const float* a_data;
  const float* b_data;
  float* y_data;
  MatrixLayout a, b, y;
};

class SparseProduct {
 public:
  // Only the shapes and the numbers decide, never the threads.
  static bool pays(const SparseOperands& o) {
    // With wider vectors, the square would not fit the L1 cache.
    if (kLanes<float> != 8 || !has_runs(o.a) || !has_runs(o.b) || !has_runs(o.y)) return false;
    const int64_t elements = o.a.rows * o.a.columns;
    if (o.a.rows < 16 || o.a.columns < kSide / 2 || o.y.columns < 2 * kSide ||
        elements > kMostElements || elements * o.y.columns < kFewestMultiplyAdds) {
      return false;
    }
    const auto padded = static_cast<double>(ceil_divide(o.y.columns, kSide) * kSide);
    const double copies = (o.a.column_stride == 1 ? 12 : 20) / padded +
                          (o.y.column_stride == 1 ? 8 : 16) / static_cast<double>(o.a.columns);
    return (sampled_density(o) + copies) * padded < 0.72 * static_cast<double>(o.y.columns);
  }

  SparseProduct(const SparseOperands& operands, const Epilogue<float>& epilogue)
      : o_(operands), epilogue_(epilogue), slabs_(ceil_divide(o_.a.columns, kSide)) {}

  void run(Context& context) {
    const int64_t pieces = slabs_ * o_.a.rows;
    values_ = context.shared.get<float>(pieces * (kSide + 2));
    masks_ = reinterpret_cast<uint64_t*>(values_ + pieces * kSide);
    const int64_t groups = ceil_divide(o_.a.rows, kSide);
    context.pool.run(slabs_ * groups, 15.0 * static_cast<double>(pieces), [&](int64_t task, int) {
      index_a(piece_of({0, o_.a.rows}, kSide, task % groups), task / groups);
    });
    const int64_t height = even_size(o_.y.rows, kMostRows);
    const int64_t across = ceil_divide(o_.y.columns, kSide);
    run_product_tasks<float>(context, ceil_divide(o_.y.rows, height) * across,
                             static_cast<double>(pieces * kSide * o_.y.columns),
                             [&](int64_t task, Workspace<float>& space) {
                               run_block(piece_of({0, o_.y.rows}, height, task / across),
                                         piece_of({0, o_.y.columns}, kSide, task % across), space);
                             });
  }

 private:
  static constexpr int64_t kSide = 64;  // a mask has a bit for each step
  static constexpr int kWidth = kLanes<float>;
  static constexpr int kVectors = kSide / kWidth;
  static constexpr int64_t kMostRows = 512;
  static constexpr int64_t kMostElements = int64_t{1} << 23;  // since a is copied
  static constexpr int64_t kFewestMultiplyAdds = int64_t{1} << 21;
  static_assert(kMostRows * kSide <= kBlockRows * kBlockColumns<float>);

  static bool has_runs(const MatrixLayout& m) { return m.row_stride == 1 || m.column_stride == 1; }

  // The share of a that is not zero, from points spread evenly over it.
  static double sampled_density(const SparseOperands& o) {
    constexpr int64_t kSamples = 256;
    int64_t found = 0;
    for (int64_t i = 0; i < kSamples; ++i) {
      const int64_t row = i * o.a.rows / kSamples;
      const int64_t column = i * 157 % kSamples * o.a.columns / kSamples;
      found += o.a_data[row * o.a.row_stride + column * o.a.column_stride] != 0 ? 1 : 0;
    }
    return static_cast<double>(found) / kSamples;
  }

  // Copies part of a matrix into rows of kSide, which zeros fill.
  static void copy_square(const float* data, const MatrixLayout& layout, Range rows, Range columns,
                          float* to) {
    const float* from =
        data + rows.first * layout.row_stride + columns.first * layout.column_stride;
    if (columns.count < kSide) std::fill_n(to, rows.count * kSide, 0.F);
    if (layout.column_stride != 1) {
      return transpose(from, layout.column_stride, rows.count, columns.count, to, kSide);
    }
    for (int64_t i = 0; i < rows.count; ++i) {
      copy_floats(from + i * layout.row_stride, columns.count, to + i * kSide);
    }
  }

  static TNR_INLINE uint64_t nonzero_lanes(Vector<float> x) {
#ifdef TNR_USE_AVX2
    return static_cast<uint64_t>(_mm256_movemask_ps(reinterpret_cast<__m256>(x != 0.F)));
#else
    uint64_t bits = 0;
    for (int lane = 0; lane < kWidth; ++lane) bits |= uint64_t{x[lane] != 0} << lane;
    return bits;
#endif
  }

  Range steps_of(int64_t slab) const { return piece_of({0, o_.a.columns}, kSide, slab); }

  void index_a(Range rows, int64_t slab) const {
    const int64_t first = slab * o_.a.rows + rows.first;
    copy_square(o_.a_data, o_.a, rows, steps_of(slab), values_ + first * kSide);
    for (int64_t piece = first; piece < first + rows.count; ++piece) {
      uint64_t mask = 0;
#pragma GCC unroll 16
      for (int j = 0; j < kSide; j += kWidth) {
        mask |= nonzero_lanes(load(values_ + piece * kSide + j)) << j;
      }
      masks_[piece] = mask;
    }
  }

  static bool is_finite(const float* square, int64_t rows) {
    Vector<float> zeros[kVectors] = {};
    for (const float* row = square; row != square + rows * kSide; row += kSide) {
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j) {
        zeros[j] = multiply_add(load(row + j * kWidth), Vector<float>{}, zeros[j]);
      }
    }
    for (int j = 1; j < kVectors; ++j) zeros[0] += zeros[j];
    return nonzero_lanes(zeros[0]) == 0;
  }

  void run_block(Range rows, Range columns, Workspace<float>& space) const {
    float* totals = space.staged_y;
    float start[kSide] = {};
    if (epilogue_.bias != nullptr)
      std::copy_n(epilogue_.bias + columns.first, columns.count, start);
    for (int64_t slab = 0; slab < slabs_; ++slab) {
      const Range steps = steps_of(slab);
      copy_square(o_.b_data, o_.b, steps, columns, space.packed_b);
      // Zero times an infinity is NaN, so then nothing may be skipped.
      const uint64_t forced =
          is_finite(space.packed_b, steps.count) ? 0 : ~uint64_t{0} >> (kSide - steps.count);
      const int64_t first = slab * o_.a.rows + rows.first;
      const int64_t lines_a_row = ceil_divide(kSquareLines, rows.count);
      for (int64_t i = 0; i < rows.count; ++i) {
        if (slab + 1 < slabs_) {
          prefetch_b(slab + 1, columns, {i * lines_a_row, lines_a_row});
        } else {
          prefetch_y(rows.first + i, columns);
        }
        add_row(values_ + (first + i) * kSide, masks_[first + i] | forced, space.packed_b,
                slab == 0 ? start : totals + i * kSide, totals + i * kSide);
      }
    }
    write(totals, rows, columns);
  }

  static constexpr int64_t kLine = 64 / sizeof(float);
  static constexpr int64_t kSquareLines = kSide * kSide / kLine;

  // The next square arrives from memory a few lines at a time, while this one is in use.
  TNR_INLINE void prefetch_b(int64_t slab, Range columns, Range lines) const {
    const float* corner =
        o_.b_data + slab * kSide * o_.b.row_stride + columns.first * o_.b.column_stride;
    const int64_t stride = o_.b.column_stride == 1 ? o_.b.row_stride : o_.b.column_stride;
    const int64_t end = std::min(lines.first + lines.count, kSquareLines);
    for (int64_t at = lines.first * kLine; at < end * kLine; at += kLine) {
      __builtin_prefetch(corner + at / kSide * stride + at % kSide, 0, 2);
    }
  }

  TNR_INLINE void prefetch_y(int64_t row, Range columns) const {
    for (int64_t j = 0; o_.y.column_stride == 1 && j < columns.count; j += kLine) {
      __builtin_prefetch(o_.y_data + row * o_.y.row_stride + columns.first + j, 1, 2);
    }
  }

  static TNR_INLINE void add_row(const float* a, uint64_t mask, const float* square,
                                 const float* before, float* after) {
    Vector<float> sums[kVectors] = {};
    for (; mask != 0; mask &= mask - 1) {
      const int64_t k = __builtin_ctzll(mask);
      const Vector<float> factor = splat(a[k]);
      const float* b = square + k * kSide;
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j) {
        sums[j] = multiply_add(factor, load(b + j * kWidth), sums[j]);
      }
    }
#pragma GCC unroll 16
    for (int j = 0; j < kVectors; ++j)
      store(after + j * kWidth, load(before + j * kWidth) + sums[j]);
  }

  void write(float* totals, Range rows, Range columns) const {
    for (int64_t i = 0; epilogue_.relu && i < rows.count * kSide; i += kWidth) {
      store(totals + i, relu(load(totals + i)));
    }
    float* y = o_.y_data + rows.first * o_.y.row_stride + columns.first * o_.y.column_stride;
    if (o_.y.column_stride == 1) {
      for (int64_t i = 0; i < rows.count; ++i) {
        copy_floats(totals + i * kSide, columns.count, y + i * o_.y.row_stride);
      }
      return;
    }
    for (int64_t j = 0; j < columns.count; j += kSquare) {
      transpose(totals + j, kSide, std::min<int64_t>(kSquare, columns.count - j), rows.count,
                y + j * o_.y.column_stride, o_.y.column_stride);
    }
  }

  SparseOperands o_;
  Epilogue<float> epilogue_;
  int64_t slabs_;              // of a, each of kSide steps
  float* values_ = nullptr;    // a, slab by slab
  uint64_t* masks_ = nullptr;  // for each row of a slab, the steps at which it is not zero
};

}  // namespace tnr::cpu::TNR_ISA

#endif
