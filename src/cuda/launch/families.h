// The launchers of tnr's own kernels, by the file that defines them.
#ifndef TNR_CUDA_LAUNCH_FAMILIES_H
#define TNR_CUDA_LAUNCH_FAMILIES_H

#include "core/calls.h"
#include "cuda/context.h"

namespace tnr::cuda::own {

// elementwise.cpp
void copy(Context& context, const tnr_call& call);
void fill(Context& context, const tnr_call& call);
void iota(Context& context, const tnr_call& call);
void unary(Context& context, const tnr_call& call);
void binary(Context& context, const tnr_call& call);
void select(Context& context, const tnr_call& call);
void random(Context& context, const tnr_call& call);

// chain.cpp
KernelName chain_kernel_name(const tnr_call& call, bool wide_indices);
void chain(Context& context, const tnr_call& call);

// lanes.cpp
void reduce(Context& context, const tnr_call& call);
void arg_reduce(Context& context, const tnr_call& call);
void scan(Context& context, const tnr_call& call);
void arg_sort(Context& context, const tnr_call& call);
void gather(Context& context, const tnr_call& call);
void scatter(Context& context, const tnr_call& call);

// decompositions.cpp
void solve(Context& context, const tnr_call& call);
void cholesky(Context& context, const tnr_call& call);

// windows.cpp
void unfold(Context& context, const tnr_call& call);
void fold(Context& context, const tnr_call& call);
void pool(Context& context, const tnr_call& call);
void max_pool_gradient(Context& context, const tnr_call& call);
void mean_pool_gradient(Context& context, const tnr_call& call);

// training.cpp
void normalize(Context& context, const tnr_call& call);
void normalize_gradient(Context& context, const tnr_call& call);
void softmax(Context& context, const tnr_call& call);
void cross_entropy(Context& context, const tnr_call& call);
bool takes_periodic(Context& context, const tnr_call& call);
void periodic(Context& context, const tnr_call& call);
void periodic_gradient(Context& context, const tnr_call& call);
void optimizer_step(Context& context, const tnr_call& call);

}  // namespace tnr::cuda::own

#endif
