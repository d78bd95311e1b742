// How a launcher describes strided operands, and the division of work, to a kernel.
#ifndef TNR_CUDA_KERNELS_LAYOUT_H
#define TNR_CUDA_KERNELS_LAYOUT_H

namespace tnr::cuda {

// Every kernel runs in one-dimensional blocks of this size.
constexpr int kBlockBits = 8;
constexpr int kBlockThreads = 1 << kBlockBits;
constexpr int kWarpBits = 5;
constexpr int kWarpThreads = 1 << kWarpBits;

// How many loads a thread has in flight before it uses the first.
constexpr int kBatch = 4;

constexpr int kMostAxes = 12;

// What every driver lets a kernel take.
constexpr int kMostArgumentBytes = 4096;

// For n below 2^31, n / value is n * magic >> shift.
struct Divisor {
  long long value;
  unsigned magic;
  unsigned shift;
};

// Operands of one shape. There is at least one axis, and axis 0 runs fastest.
template <int kOperands>
struct Axes {
  int rank;
  long long count;
  Divisor extents[kMostAxes];
  long long strides[kMostAxes][kOperands];
};

// An array whose type is known only at run time.
struct Typed {
  void* data;
  int dtype;
};

// As tnr_dtype, which device compilers cannot include.
enum ElementType { kBool, kInt32, kInt64, kFloat32, kFloat64 };

// The most room that any reduction's running total takes.
constexpr int kTotalBytes = 24;

// One launch of a reduction. A team of 2^size_bits threads, 2^step_bits apart in their block,
// takes one part of one output's elements. The grid's y counts parts.
struct Stage {
  int size_bits;
  int step_bits;
  long long outputs;
  long long length;
  long long part_length;
  int parts;
  // If set, each output has `earlier_count` totals here, which stand for its elements.
  int earlier_count;
  const void* earlier;
  // If set, each part's total goes here, and nothing else is written.
  void* later;
};

}  // namespace tnr::cuda

#endif
