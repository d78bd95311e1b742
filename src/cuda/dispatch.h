// Finds who runs a call: tnr's own kernels, cuBLAS or cuDNN.
#ifndef TNR_CUDA_DISPATCH_H
#define TNR_CUDA_DISPATCH_H

#include "cuda/context.h"

namespace tnr::cuda {

bool has_launcher(int32_t kernel);
bool accepts_call(Context& context, const tnr_call& call);
void run_call(Context& context, const tnr_call& call);

}  // namespace tnr::cuda

#endif
