#include "cuda/kernels/decompositions.h"

#include <algorithm>
#include <limits>

#include "cuda/launch/catalogue.h"
#include "cuda/launch/families.h"
#include "cuda/launch/walk.h"

namespace tnr::cuda::own {
namespace {

StridedMatrix matrices_of(const tnr_view& stack) {
  return {stack.data, stack.strides[stack.rank - 2], stack.strides[stack.rank - 1]};
}

int64_t columns_of(const tnr_view& stack) { return stack.shape[stack.rank - 1]; }

void decompose(Context& context, const tnr_call& call, Kernel kernel, int64_t width,
               int64_t phases) {
  // Above this, a phase takes one block longer than a launch takes. Short launches also keep clear
  // of the time limit on a card that drives a display.
  constexpr int64_t kSmallMatrix = 16384;
  const tnr_view& y = call.outputs[0];
  const tnr_view& a = call.inputs[0];
  const tnr_view& b = call.inputs[call.input_count - 1];
  const Walk stack({&y, &a, &b}, (1U << (y.rank - 2)) - 1);
  const int64_t n = columns_of(a);
  const Block work = context.temporary(stack.count() * n * width * int64_t{sizeof(double)});
  const double precision = y.dtype == TNR_FLOAT32 ? std::numeric_limits<float>::epsilon()
                                                  : std::numeric_limits<double>::epsilon();
  DecompositionArguments arguments{stack.axes<3>(),
                                   matrices_of(y),
                                   matrices_of(a),
                                   matrices_of(b),
                                   n,
                                   width,
                                   static_cast<double*>(work.data()),
                                   0,
                                   phases,
                                   precision,
                                   context.fault()};
  const KernelName& name = kernel_for(context, call, kernel, y.dtype);
  if (n * width <= kSmallMatrix) return launch_blocks(context, name, stack.count(), arguments);

  const int64_t tiles = divide_up(n, kEliminationRows) * divide_up(width, kWarpThreads);
  const unsigned matrices = capped_blocks(context, stack.count());
  const Extent grid{matrices, std::max(1U, capped_blocks(context, tiles * matrices) / matrices)};
  for (; arguments.first_phase < phases; ++arguments.first_phase) {
    arguments.end_phase = arguments.first_phase + 1;
    context.launch(name, grid, {kBlockThreads}, arguments);
  }
}

}  // namespace

void solve(Context& context, const tnr_call& call) {
  const int64_t n = columns_of(call.inputs[0]);
  decompose(context, call, Kernel::solve, 2 * n + columns_of(call.inputs[1]), solve_phases(n));
}

void cholesky(Context& context, const tnr_call& call) {
  const int64_t n = columns_of(call.inputs[0]);
  decompose(context, call, Kernel::cholesky, n, cholesky_phases(n));
}

}  // namespace tnr::cuda::own
