// cuBLASLt, which only has to say what it is.
#include <cublasLt.h>

#include "common/library.h"

using namespace stand_in;

size_t cublasLtGetVersion() { return kBaked.cublas_lt.number(); }

size_t cublasLtGetCudartVersion() { return kBaked.cuda.cuda_number(); }

cublasStatus_t cublasLtGetProperty(libraryPropertyType type, int* value) {
  return answer<cublasStatus_t>(
      __func__, [&] { give_property(kBaked.cublas_lt, type, value, CUBLAS_STATUS_INVALID_VALUE); });
}
