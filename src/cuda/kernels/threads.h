// Device code that most kernels share: positions, loops over the grid, and faults.
#ifndef TNR_CUDA_KERNELS_THREADS_H
#define TNR_CUDA_KERNELS_THREADS_H

#include "core/checked_numbers.h"
#include "cuda/kernels/fault.h"
#include "cuda/kernels/layout.h"

namespace tnr::cuda {

// The first thread to come claims the record, so its fields always belong together.
inline void note_fault(DeviceFault* record, int kind, long long value = 0, long long limit = 0) {
  if (atomicCAS(&record->kind, int{kNoFault}, kind) != kNoFault) return;
  record->value = value;
  record->limit = limit;
}

inline void note_any(DeviceFault* record, Fault fault) {
  if (fault != Fault::none) note_fault(record, static_cast<int>(fault));
}

inline int quotient(int n, const Divisor& divisor) {
  const unsigned long long wide = static_cast<unsigned>(n);
  return static_cast<int>(wide * divisor.magic >> divisor.shift);
}

inline long long quotient(long long n, const Divisor& divisor) {
  return n < 1LL << 31 ? quotient(static_cast<int>(n), divisor) : n / divisor.value;
}

// Returns n's remainder, and leaves its quotient in n.
template <class Index>
Index split_off(Index& n, const Divisor& divisor) {
  const Index whole = n;
  n = quotient(whole, divisor);
  return whole - n * Index(divisor.value);
}

template <class Index, int kOperands>
struct Offsets {
  Index of[kOperands];
};

template <class Index, int kOperands>
Offsets<Index, kOperands> offsets_at(const Axes<kOperands>& axes, Index position) {
  Offsets<Index, kOperands> offsets{};
  const auto move = [&](int axis, Index steps) {
#pragma unroll
    for (int i = 0; i < kOperands; ++i) offsets.of[i] += steps * Index(axes.strides[axis][i]);
  };
#pragma unroll 1
  for (int axis = 0; axis + 1 < axes.rank; ++axis) {
    move(axis, split_off(position, axes.extents[axis]));
  }
  move(axes.rank - 1, position);
  return offsets;
}

inline int block_thread() { return static_cast<int>(threadIdx.x); }

template <class Index>
Index grid_thread() {
  return Index(blockIdx.x) * kBlockThreads + block_thread();
}

template <class Index>
Index grid_threads() {
  return Index(gridDim.x) * kBlockThreads;
}

template <class Index, class Visit>
void for_each_item(long long count, const Visit& visit) {
#pragma unroll 1
  for (Index i = grid_thread<Index>(); i < Index(count); i += grid_threads<Index>()) visit(i);
}

// Calls store(offset in operand 0, load(offsets)) for each element, kSize loads at a time. An
// element is stored by the thread that loaded it, so the output may be an input.
template <class Index, int kSize = kBatch, int kOperands, class Load, class Store>
void map_elements(const Axes<kOperands>& axes, const Load& load, const Store& store) {
  const Index count = Index(axes.count);
  const Index step = grid_threads<Index>();
#pragma unroll 1
  for (Index first = grid_thread<Index>(); first < count; first += kSize * step) {
    decltype(load(offsets_at(axes, first))) values[kSize];
    Index targets[kSize];
#pragma unroll
    for (int k = 0; k < kSize; ++k) {
      if (first + k * step >= count) continue;
      const auto at = offsets_at(axes, first + k * step);
      targets[k] = at.of[0];
      values[k] = load(at);
    }
#pragma unroll
    for (int k = 0; k < kSize; ++k) {
      if (first + k * step < count) store(targets[k], values[k]);
    }
  }
}

// Calls visit with a pointer of the array's own type.
template <class Visit>
auto with_elements(const Typed& array, const Visit& visit) {
  if (array.dtype == kFloat32) return visit(static_cast<const float*>(array.data));
  if (array.dtype == kFloat64) return visit(static_cast<const double*>(array.data));
  if (array.dtype == kInt32) return visit(static_cast<const int*>(array.data));
  if (array.dtype == kInt64) return visit(static_cast<const long long*>(array.data));
  return visit(static_cast<const bool*>(array.data));
}

inline long long read_index(const Typed& indices, long long offset) {
  if (indices.dtype == kInt32) return static_cast<const int*>(indices.data)[offset];
  return static_cast<const long long*>(indices.data)[offset];
}

inline void write_index(const Typed& indices, long long offset, long long index) {
  if (indices.dtype == kInt32) {
    static_cast<int*>(indices.data)[offset] = static_cast<int>(index);
  } else {
    static_cast<long long*>(indices.data)[offset] = index;
  }
}

// Keeps NaN.
template <class T>
T rectified(T x, bool rectifies) {
  return rectifies && x < 0 ? T(0) : x;
}

}  // namespace tnr::cuda

#endif
