#ifndef TNR_CUDA_API_CUBLAS_H
#define TNR_CUDA_API_CUBLAS_H

#include "cuda/api/binding.h"

// clang-format off
#define TNR_CUBLAS_CONSTANTS(X) \
  X(CUBLAS_STATUS_SUCCESS, 0) \
  X(CUBLAS_STATUS_ALLOC_FAILED, 3) \
  X(CUBLAS_OP_N, 0) \
  X(CUBLAS_OP_T, 1) \
  X(CUBLAS_DEFAULT_MATH, 0) \
  X(CUBLAS_TF32_TENSOR_OP_MATH, 3)

#define TNR_CUBLAS_FUNCTIONS(X) \
  X(cublasCreate, "_v2", int, (Handle*)) \
  X(cublasDestroy, "_v2", int, (Handle)) \
  X(cublasSetStream, "_v2", int, (Handle, Handle)) \
  X(cublasSetWorkspace, "_v2", int, (Handle, void*, size_t)) \
  X(cublasSetMathMode, "", int, (Handle, int)) \
  X(cublasSgemm, "_v2", int, TNR_GEMM(float)) \
  X(cublasDgemm, "_v2", int, TNR_GEMM(double)) \
  X(cublasSgemmStridedBatched, "", int, TNR_BATCHED_GEMM(float)) \
  X(cublasDgemmStridedBatched, "", int, TNR_BATCHED_GEMM(double))

#define TNR_GEMM(T) \
  (Handle, int, int, int, int, int, const T*, const T*, int, const T*, int, const T*, \
   Pointer<T>, int)
#define TNR_BATCHED_GEMM(T) \
  (Handle, int, int, int, int, int, const T*, const T*, int, long long, const T*, int, long long, \
   const T*, Pointer<T>, int, long long, int)
// clang-format on

namespace tnr::cuda {

TNR_CUBLAS_CONSTANTS(TNR_DECLARE_CONSTANT)

struct CublasApi {
  TNR_CUBLAS_FUNCTIONS(TNR_DECLARE_FUNCTION)
};

}  // namespace tnr::cuda

#endif
