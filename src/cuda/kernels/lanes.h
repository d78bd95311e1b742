// The arguments of the kernels in reduce.cu, sort.cu and indexing.cu.
#ifndef TNR_CUDA_KERNELS_LANES_H
#define TNR_CUDA_KERNELS_LANES_H

#include "cuda/kernels/fault.h"
#include "cuda/kernels/layout.h"

namespace tnr::cuda {

// Scans and searches for an extreme have a single folded axis.
struct ReduceArguments {
  Stage stage;
  Axes<2> kept;    // x, then y
  Axes<1> folded;  // x
  const void* x;
  Typed y;
  long long y_step;  // along a scan
  int function;
  DeviceFault* fault;
};

// An element's sort_key(), and where in its lane it was. No two of a lane are equal.
struct alignas(16) Ranked {
  long long key;
  long long place;
};

// The type of an array of Ranked.
constexpr int kRanked = -1;

// A block sorts this many elements at once.
constexpr int kSortTileBits = 10;

// Each launch leaves every lane in sorted runs.
struct SortArguments {
  Axes<2> lanes;  // x, then y
  Divisor length;
  Typed x;
  long long x_step;
  Typed y;  // places, or whole Ranked
  long long y_step;
  int direction;
  int run_bits;  // of the runs that are made from x, or merged in pairs from `earlier`
  Divisor runs;  // that are made from a lane of x
  // Dense, a lane after another. The last launch has no `later`, and writes y.
  const Ranked* earlier;
  Ranked* later;
};

// `listed` has an element for each index, and `indexed` is the array that the indices point into.
struct IndexingArguments {
  Axes<3> axes;  // listed, index, indexed; a scatter leaves out the axis
  void* listed;
  Typed index;
  void* indexed;
  long long extent;
  long long indexed_step;
  DeviceFault* fault;
};

struct ScatterArguments {
  IndexingArguments lanes;
  long long length;
  long long listed_step;
  long long index_step;
  bool adds;
  // For a sorted index. Where a whole chunk of it points at one place, `chunk_sums`, if set, holds
  // the sum of those values.
  int chunk_bits;
  void* chunk_sums;
  Divisor lane_count;
};

}  // namespace tnr::cuda

#endif
