#include "cpu/reduce.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/element_functions.h"
#include "cpu/element_types.h"
#include "cpu/general_kernels.h"
#include "cpu/move.h"

namespace tnr::cpu {
namespace {

template <class T, int kReduction>
void fold_columns(void* totals, const Rows& rows) {
  auto* total = static_cast<Total<T>*>(totals);
  Fault fault = Fault::none;
  for (int64_t row = 0; row < rows.height; ++row) {
    const T* x = rows.row<T>(row);
    for (int64_t i = 0, width = rows.width; i < width; ++i) {
      total[i] = reduce_elements<Total<T>>(kReduction, total[i], x[i], fault);
    }
  }
  check(fault);
}

template <class T, int kReduction>
void fold_rows(void* totals, const Rows& rows) {
  Fault fault = Fault::none;
  for (int64_t row = 0; row < rows.height; ++row) {
    const T* x = rows.row<T>(row);
    Total<T> total = static_cast<Total<T>*>(totals)[row];
    for (int64_t i = 0; i < rows.width; ++i) {
      total = reduce_elements<Total<T>>(kReduction, total, x[i], fault);
    }
    static_cast<Total<T>*>(totals)[row] = total;
  }
  check(fault);
}

Reducer general_reducer(int dtype, int reduction) {
  return with_type(dtype, [reduction](auto type) {
    return with_constant<TNR_REDUCE_MAX>(reduction, [](auto known) {
      using T = decltype(type);
      return Reducer{fold_columns<T, known()>, fold_rows<T, known()>, 1};
    });
  });
}

unsigned reduced_axes(const tnr_view& y) {
  unsigned axes = 0;
  for (int axis = 0; axis < y.rank; ++axis) {
    if (y.shape[axis] == 1) axes |= 1U << axis;
  }
  return axes;
}

// A block is a run of results; a stretch is a run of the elements that one result folds. Work goes
// a block by a stretch at a time, in vectors along whichever of the two lies densely.
class Reduction {
 public:
  Reduction(const tnr_call& call, const Reducer& reducer)
      : x_(call.inputs[0]),
        size_(element_size(x_.dtype)),
        function_(params_of<tnr_function_params>(call).function),
        total_dtype_(x_.dtype >= TNR_FLOAT32 ? TNR_FLOAT64 : TNR_INT64),
        reducer_(reducer),
        blocks_({&x_, call.outputs}, ~reduced_axes(call.outputs[0])),
        stretches_({&x_}, reduced_axes(call.outputs[0])) {
    const int64_t results = blocks_.extent(0);
    const int64_t length = stretches_.extent(0);
    const bool nearer = std::abs(stretches_.step(0, 0)) <= std::abs(blocks_.step(0, 0));
    along_stretch_ = results < 4 ? length > results : nearer && length >= 16;
    staged_ = (along_stretch_ ? stretches_ : blocks_).step(0, 0) != size_;
    const int64_t elements = staged_ ? kBuffer : 16 * kBuffer;
    if (along_stretch_) {
      const int64_t stretch = std::min(length, staged_ ? kBuffer / 4 : 2 * kBuffer);
      block_width_ = std::min({results, elements / stretch, kBuffer});
      stretches_.cut(stretch, 1);
    } else {
      block_width_ = std::min(results, staged_ ? kBuffer / 16 : kBuffer);
      stretches_.cut(std::min<int64_t>(elements / block_width_, 64), 1);
    }
    blocks_.cut(block_width_, 1);
  }

  void run(Context& context) const {
    const int64_t blocks = blocks_.tile_count();
    const int64_t elements = blocks_.size() * stretches_.size();
    const double work = (reducer_.cost + (staged_ ? 0.4 : 0)) * static_cast<double>(elements);
    const int64_t parts = parts_for_sum(elements, stretches_.tile_count()) / blocks;
    if (parts > 1) {
      run_in_parts(context, parts, work);
      return;
    }
    share_items(context, blocks, work, [this](Interval interval, int) {
      Buffer totals;
      for (int64_t index = interval.first; index < interval.end; ++index) {
        const Tile block = blocks_.tile(index);
        fold(totals.data(), block, {0, stretches_.tile_count()});
        write(totals.data(), block);
      }
    });
  }

 private:
  static constexpr int64_t kBuffer = 1024;
  static constexpr int64_t kTotalSize = 8;
  struct alignas(16) Buffer : std::array<char, kBuffer * kTotalSize> {};

  // With few blocks, threads share each one's stretches.
  void run_in_parts(Context& context, int64_t parts, double work) const {
    const int64_t blocks = blocks_.tile_count();
    const int64_t step = ceil_divide(block_width_ * kTotalSize, 64) * 64;
    char* totals = context.shared.get<char>(blocks * parts * step);
    context.pool.run(blocks * parts, work, [&](int64_t task, int) {
      fold(totals + task * step, blocks_.tile(task / parts),
           part_of(stretches_.tile_count(), parts, task % parts));
    });
    const Reducer joiner = general_reducer(total_dtype_, function_);
    for (int64_t index = 0; index < blocks; ++index, totals += parts * step) {
      const Tile block = blocks_.tile(index);
      joiner.each_column(totals, {totals + step, step, block.width, parts - 1});
      write(totals, block);
    }
  }

  void start(void* totals, int64_t count) const {
    if (total_dtype_ == TNR_FLOAT64) {
      std::fill_n(static_cast<double*>(totals), count, reduction_start<double>(function_));
    } else {
      std::fill_n(static_cast<int64_t*>(totals), count, reduction_start<int64_t>(function_));
    }
  }

  void fold(char* totals, const Tile& block, Interval stretches) const {
    start(totals, block.width);
    Buffer buffer;
    for (int64_t index = stretches.first; index < stretches.end; ++index) {
      const Tile stretch = stretches_.tile(index);
      const Tile& across = along_stretch_ ? stretch : block;
      const Tile& down = along_stretch_ ? block : stretch;
      Plane plane{block.planes[0].data + (stretch.planes[0].data - data_of<char>(x_)),
                  across.planes[0].across, down.planes[0].across};
      if (staged_) {
        const Plane dense{buffer.data(), size_, across.width * size_};
        move_plane(size_, dense, plane, across.width, down.width);
        plane = dense;
      }
      const Rows rows{plane.data, plane.down, across.width, down.width};
      (along_stretch_ ? reducer_.each_row : reducer_.each_column)(totals, rows);
    }
  }

  void write(char* totals, const Tile& block) const {
    Buffer results;
    general::cast_mapping(total_dtype_, x_.dtype)
        .apply({{results.data(), totals}, block.width, nullptr});
    move_plane(size_, block.planes[1], {results.data(), size_, 0}, block.width, 1);
  }

  const tnr_view& x_;
  int64_t size_;
  int function_;
  int total_dtype_;
  Reducer reducer_;
  StridedLoop blocks_;
  StridedLoop stretches_;
  int64_t block_width_ = 0;
  bool along_stretch_ = false;
  bool staged_ = false;
};

}  // namespace

void reduce_with(Context& context, const tnr_call& call, const Reducer& reducer) {
  Reduction(call, reducer).run(context);
}

void general::reduce(Context& context, const tnr_call& call) {
  const int reduction = params_of<tnr_function_params>(call).function;
  reduce_with(context, call, general_reducer(call.inputs[0].dtype, reduction));
}

}  // namespace tnr::cpu
