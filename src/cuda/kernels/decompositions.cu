// Solve and Cholesky by elimination, in double as on the CPU.
#ifndef TNR_CUDA_KERNELS_DECOMPOSITIONS_CU
#define TNR_CUDA_KERNELS_DECOMPOSITIONS_CU

#include "cuda/kernels/decompositions.h"
#include "cuda/kernels/teams.h"
#include "cuda/kernels/totals.h"

namespace tnr::cuda {

struct Span {
  long long first;
  long long end;
};

// One matrix of the stack.
template <class T>
struct Problem {
  const DecompositionArguments& arguments;
  Offsets<long long, 3> at;
  double* cells;

  double& work(long long i, long long j) const { return cells[i * arguments.width + j]; }
  T& y(long long i, long long j) const { return element(arguments.y, at.of[0], i, j); }
  T a(long long i, long long j) const { return element(arguments.a, at.of[1], i, j); }
  T b(long long i, long long j) const { return element(arguments.b, at.of[2], i, j); }

  static T& element(const StridedMatrix& matrix, long long start, long long i, long long j) {
    return static_cast<T*>(matrix.data)[start + i * matrix.row_step + j * matrix.column_step];
  }
};

template <class T, class Run>
void for_each_phase(const DecompositionArguments& arguments, const Run& run) {
  for (long long matrix = blockIdx.x; matrix < arguments.stack.count; matrix += gridDim.x) {
    const Problem<T> problem{arguments, offsets_at(arguments.stack, matrix),
                             arguments.work + matrix * arguments.n * arguments.width};
    for (long long phase = arguments.first_phase; phase < arguments.end_phase; ++phase) {
      run(problem, phase);
      __syncthreads();
    }
  }
}

// Shares a rectangle among the matrix's blocks: visit(a batch of rows, column).
template <class Visit>
void for_each_strip(Span rows, Span columns, const Visit& visit) {
  const auto across = unsigned((columns.end - columns.first + kWarpThreads - 1) / kWarpThreads);
  const auto down = unsigned((rows.end - rows.first + kEliminationRows - 1) / kEliminationRows);
  for (unsigned tile = blockIdx.y; tile < across * down; tile += gridDim.y) {
    const long long j =
        columns.first + 1LL * (tile % across) * kWarpThreads + block_thread() % kWarpThreads;
    const long long i = rows.first + 1LL * (tile / across) * kEliminationRows +
                        block_thread() / kWarpThreads * kBatch;
    if (i < rows.end && j < columns.end) visit(Span{i, smaller_of(i + kBatch, rows.end)}, j);
  }
}

template <class Visit>
void for_each_entry(long long rows, long long columns, const Visit& visit) {
  for_each_strip({0, rows}, {0, columns}, [&](Span strip, long long j) {
#pragma unroll 1
    for (long long i = strip.first; i < strip.end; ++i) visit(i, j);
  });
}

// Subtracts from `rows` the multiples of row k that would clear column k. Neither that row nor that
// column is written. A symmetric matrix is read and kept in its upper triangle alone.
template <bool kSymmetric, class T>
void eliminate(const Problem<T>& problem, long long k, Span rows, Span columns) {
  for_each_strip(rows, columns, [&](Span strip, long long j) {
    if (kSymmetric && strip.first > j) return;
    const double factor = problem.work(k, j) / problem.work(k, k);
    if (factor == 0) return;
    double values[kBatch];
#pragma unroll
    for (int r = 0; r < kBatch; ++r) {
      const long long i = smaller_of(strip.first + r, strip.end - 1);
      values[r] =
          problem.work(i, j) - factor * (kSymmetric ? problem.work(k, i) : problem.work(i, k));
    }
#pragma unroll
    for (int r = 0; r < kBatch; ++r) {
      if (strip.first + r < strip.end) problem.work(strip.first + r, j) = values[r];
    }
  });
}

// The work matrix is a, b and the identity, side by side.
template <class T>
void load_system(const Problem<T>& problem) {
  const long long n = problem.arguments.n;
  const long long identity = problem.arguments.width - n;
  for_each_entry(n, problem.arguments.width, [&](long long i, long long j) {
    const double value = j < n          ? problem.a(i, j)
                         : j < identity ? problem.b(i, j - n)
                                        : T(j - identity == i);
    if (j < n && !isfinite(value)) note_fault(problem.arguments.fault, kNotFinite);
    problem.work(i, j) = value;
  });
}

// Swaps row k with the row below it that is largest in column k. One block does this.
template <class T>
void pivot(const Problem<T>& problem, long long k) {
  const Ranked own = fold_range(
      FirstRanked(), k + block_thread(), problem.arguments.n, kBlockThreads, [&](long long i) {
        return Ranked{sort_key(fabs(problem.work(i, k)), TNR_DESCENDING), i};
      });
  const long long row = block_total(FirstRanked(), own).place;
  if (row == k) return;
  for (long long j = k + block_thread(); j < problem.arguments.width; j += kBlockThreads) {
    const double upper = problem.work(k, j);
    problem.work(k, j) = problem.work(row, j);
    problem.work(row, j) = upper;
  }
}

// The largest sum of magnitudes in a column. One block does this.
template <class Entry>
double one_norm(long long n, const Entry& entry) {
  double largest = 0;
  for (long long j = block_thread(); j < n; j += kBlockThreads) {
    double sum = 0;
    for (long long i = 0; i < n; ++i) sum += fabs(entry(i, j));
    largest = larger_of(largest, sum);
  }
  return block_total(Plainly<double, TNR_REDUCE_MAX>(), largest);
}

// The CPU estimates the condition number that is worked out here from the inverse. A pivot of zero
// leaves Inf or NaN in the inverse, and so fails the same test.
template <class T>
void finish_solution(const Problem<T>& problem) {
  const DecompositionArguments& arguments = problem.arguments;
  const long long n = arguments.n;
  const auto solved = [&](long long i, long long j) {
    return problem.work(i, j) / problem.work(i, i);
  };
  for_each_entry(n, arguments.width - 2 * n,
                 [&](long long i, long long j) { problem.y(i, j) = T(solved(i, n + j)); });
  if (blockIdx.y != 0) return;
  const double norm = one_norm(n, [&](long long i, long long j) { return problem.a(i, j); });
  const double inverse_norm =
      one_norm(n, [&](long long i, long long j) { return solved(i, arguments.width - n + j); });
  if (block_thread() == 0 && !(1 / inverse_norm / norm >= arguments.precision)) {
    note_fault(arguments.fault, kSingular);
  }
}

template <class T>
void solve(const DecompositionArguments& arguments) {
  const long long n = arguments.n;
  for_each_phase<T>(arguments, [&](const Problem<T>& problem, long long phase) {
    if (phase == 0) {
      load_system(problem);
    } else if (phase == solve_phases(n) - 1) {
      finish_solution(problem);
    } else if (phase > 2 * n) {
      const long long k = 3 * n - phase;
      eliminate<false>(problem, k, {0, k}, {n, arguments.width});
    } else if (phase % 2 == 0) {
      const long long k = phase / 2 - 1;
      eliminate<false>(problem, k, {k + 1, n}, {k + 1, arguments.width});
    } else if (blockIdx.y == 0) {
      pivot(problem, phase / 2);
    }
  });
}

// After elimination, each row is the factor's row times its diagonal entry.
template <class T>
void finish_factor(const Problem<T>& problem) {
  for_each_entry(problem.arguments.n, problem.arguments.n, [&](long long i, long long j) {
    const double value = i <= j ? problem.work(i, j) / sqrt(problem.work(i, i)) : 0;
    if (!isfinite(value)) note_fault(problem.arguments.fault, kNotDefinite);
    problem.y(i, j) = T(value);
  });
}

template <class T>
void cholesky(const DecompositionArguments& arguments) {
  const long long n = arguments.n;
  for_each_phase<T>(arguments, [&](const Problem<T>& problem, long long phase) {
    if (phase == 0) {
      for_each_entry(n, n, [&](long long i, long long j) {
        problem.work(i, j) = i <= j ? problem.a(i, j) : T(0);
      });
    } else if (phase == cholesky_phases(n) - 1) {
      finish_factor(problem);
    } else {
      eliminate<true>(problem, phase - 1, {phase, n}, {phase, n});
    }
  });
}

}  // namespace tnr::cuda

#endif
