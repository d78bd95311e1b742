#ifndef TNR_CUDA_API_NVRTC_H
#define TNR_CUDA_API_NVRTC_H

#include "cuda/api/binding.h"

// clang-format off
#define TNR_NVRTC_CONSTANTS(X) X(NVRTC_SUCCESS, 0)

#define TNR_NVRTC_FUNCTIONS(X) \
  X(nvrtcCreateProgram, "", int, (Handle*, const char*, const char*, int, const char* const*, \
                                  const char* const*)) \
  X(nvrtcDestroyProgram, "", int, (Handle*)) \
  X(nvrtcCompileProgram, "", int, (Handle, int, const char* const*)) \
  X(nvrtcGetProgramLogSize, "", int, (Handle, size_t*)) \
  X(nvrtcGetProgramLog, "", int, (Handle, char*)) \
  X(nvrtcGetCUBINSize, "", int, (Handle, size_t*)) \
  X(nvrtcGetCUBIN, "", int, (Handle, char*)) \
  X(nvrtcGetErrorString, "", const char*, (int)) \
  X(nvrtcGetNumSupportedArchs, "", int, (int*)) \
  X(nvrtcGetSupportedArchs, "", int, (int*)) \
  X(nvrtcVersion, "", int, (int*, int*))
// clang-format on

namespace tnr::cuda {

TNR_NVRTC_CONSTANTS(TNR_DECLARE_CONSTANT)

struct NvrtcApi {
  TNR_NVRTC_FUNCTIONS(TNR_DECLARE_FUNCTION)
};

}  // namespace tnr::cuda

#endif
