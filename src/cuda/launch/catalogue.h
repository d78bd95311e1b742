// The one list of kernel instantiations. Only chains, which are without number, are not on it.
#ifndef TNR_CUDA_LAUNCH_CATALOGUE_H
#define TNR_CUDA_LAUNCH_CATALOGUE_H

#include "cuda/context.h"
#include "cuda/kernels/layout.h"

namespace tnr::cuda::own {

enum class Kernel {
  copy,
  transpose,
  fill,
  iota,
  quick_unary,
  gamma_unary,
  other_unary,
  quick_binary,
  gamma_binary,
  other_binary,
  compare,
  choose,
  add_bias,
  draw,
  reduce,
  find_extreme,
  scan,
  sort_runs,
  merge_runs,
  gather,
  scatter_lanes,
  sum_chunks,
  scatter_sorted,
  solve,
  cholesky,
  unfold,
  fold,
  pool,
  pool_gradient,
  batch_norm,
  batch_norm_gradient,
  layer_norm,
  layer_norm_gradient,
  layer_parameter_gradient,
  softmax,
  softmax_gradient,
  cross_entropy,
  periodic,
  periodic_gradient,
  optimizer_step
};

// `dtype` is ignored by a kernel that has no type parameter.
const KernelName& kernel_name(Kernel kernel, int dtype, bool wide_indices);

// Whether 32-bit indices are unsafe for this number, or for an operand's size or offsets.
bool is_wide(const Context& context, int64_t largest);
bool is_wide(const Context& context, const tnr_call& call);

inline const KernelName& kernel_for(const Context& context, const tnr_call& call, Kernel kernel,
                                    int dtype) {
  return kernel_name(kernel, dtype, is_wide(context, call));
}

// As many blocks as there is work for, up to enough to keep the card busy.
unsigned capped_blocks(const Context& context, int64_t blocks);

constexpr int64_t divide_up(int64_t count, int64_t step) { return (count + step - 1) / step; }

template <class Arguments>
void launch_blocks(Context& context, const KernelName& name, int64_t blocks,
                   const Arguments& arguments) {
  context.launch(name, {capped_blocks(context, blocks)}, {kBlockThreads}, arguments);
}

template <class Arguments>
void launch_items(Context& context, const KernelName& name, int64_t items,
                  const Arguments& arguments) {
  launch_blocks(context, name, divide_up(items, kBlockThreads), arguments);
}

}  // namespace tnr::cuda::own

#endif
