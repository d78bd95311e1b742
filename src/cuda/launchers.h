#ifndef TNR_CUDA_LAUNCHERS_H
#define TNR_CUDA_LAUNCHERS_H

#include <vector>

#include "cuda/context.h"

namespace tnr::cuda {

// tnr's own kernels: every primitive but the matrix product, and the fused kernels that need
// no library.
void add_own_launchers(LauncherTable& table);
void add_cublas_launchers(LauncherTable& table);
void add_cudnn_launchers(LauncherTable& table);

// Every instantiation but the chains, so that all can be compiled ahead in a test.
std::vector<KernelName> all_kernel_names();

// Throws the error that a kernel noted, in the CPU back end's words.
[[noreturn]] void raise_fault(const DeviceFault& fault);

// Own kernels that the libraries' launchers use.

// As TNR_KERNEL_COPY.
void copy_view(Context& context, const tnr_view& from, const tnr_view& to);
// y = activation(y + bias) in place, on a dense float matrix. `bias` may be null.
void finish_rows(Context& context, int32_t dtype, void* y, int64_t rows, int64_t columns,
                 const void* bias, int activation);

}  // namespace tnr::cuda

#endif
