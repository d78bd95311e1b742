// The arguments of the kernels in decompositions.cu.
#ifndef TNR_CUDA_KERNELS_DECOMPOSITIONS_H
#define TNR_CUDA_KERNELS_DECOMPOSITIONS_H

#include "cuda/kernels/fault.h"
#include "cuda/kernels/layout.h"

namespace tnr::cuda {

struct StridedMatrix {
  void* data;
  long long row_step;
  long long column_step;
};

// A block updates a tile of a warp's width by this many rows at a time.
constexpr int kEliminationRows = kBatch * kBlockThreads / kWarpThreads;

// A decomposition is a list of phases, each of which needs the last one finished. The grid's x
// runs over matrices. Either one block runs all of a matrix's phases, or there is a launch for
// each phase, and the blocks along the grid's y share it.
struct DecompositionArguments {
  Axes<3> stack;  // y, a, b
  StridedMatrix y;
  StridedMatrix a;
  StridedMatrix b;
  long long n;
  long long width;  // of a work matrix, which has n dense rows
  double* work;
  long long first_phase;
  long long end_phase;
  double precision;
  DeviceFault* fault;
};

// Loading; a pivot and an elimination for each column; substitution for each row; the result.
constexpr long long solve_phases(long long n) { return 3 * n + 2; }
// Loading; an elimination for each row; the result.
constexpr long long cholesky_phases(long long n) { return n + 2; }

}  // namespace tnr::cuda

#endif
