#ifndef TNR_CUDA_API_DRIVER_H
#define TNR_CUDA_API_DRIVER_H

#include "cuda/api/binding.h"

// clang-format off
#define TNR_DRIVER_CONSTANTS(X) \
  X(CUDA_SUCCESS, 0) \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(CUDA_ERROR_ECC_UNCORRECTABLE, 214) \
  X(CUDA_ERROR_CONTAINED, 226) \
  X(CUDA_ERROR_NOT_READY, 600) \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
  X(CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
  X(CUDA_ERROR_ASSERT, 710) \
  X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
  X(CUDA_ERROR_LAUNCH_FAILED, 719) \
  X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721) \
  X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810) \
  X(CUDA_ERROR_EXTERNAL_DEVICE, 911) \
  X(CUDA_ERROR_UNKNOWN, 999) \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_STREAM_NON_BLOCKING, 1) \
  X(CU_EVENT_DISABLE_TIMING, 2) \
  X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)

#define TNR_DRIVER_FUNCTIONS(X) \
  X(cuInit, "", int, (unsigned)) \
  X(cuGetErrorName, "", int, (int, const char**)) \
  X(cuDeviceGet, "", int, (int*, int)) \
  X(cuDeviceGetAttribute, "", int, (int*, int, int)) \
  X(cuDeviceGetPCIBusId, "", int, (char*, int, int)) \
  X(cuDevicePrimaryCtxRetain, "", int, (Handle*, int)) \
  X(cuDevicePrimaryCtxRelease, "_v2", int, (int)) \
  X(cuCtxPushCurrent, "_v2", int, (Handle)) \
  X(cuCtxPopCurrent, "_v2", int, (Handle*)) \
  X(cuMemGetInfo, "_v2", int, (size_t*, size_t*)) \
  X(cuMemAlloc, "_v2", int, (Address*, size_t)) \
  X(cuMemFree, "_v2", int, (Address)) \
  X(cuMemAllocHost, "_v2", int, (void**, size_t)) \
  X(cuMemFreeHost, "", int, (void*)) \
  X(cuMemcpyHtoDAsync, "_v2", int, (Address, const void*, size_t, Handle)) \
  X(cuMemcpyDtoHAsync, "_v2", int, (void*, Address, size_t, Handle)) \
  X(cuMemcpyDtoDAsync, "_v2", int, (Address, Address, size_t, Handle)) \
  X(cuMemsetD8Async, "", int, (Address, unsigned char, size_t, Handle)) \
  X(cuStreamCreate, "", int, (Handle*, unsigned)) \
  X(cuStreamDestroy, "_v2", int, (Handle)) \
  X(cuStreamSynchronize, "", int, (Handle)) \
  X(cuStreamQuery, "", int, (Handle)) \
  X(cuStreamWaitEvent, "", int, (Handle, Handle, unsigned)) \
  X(cuEventCreate, "", int, (Handle*, unsigned)) \
  X(cuEventDestroy, "_v2", int, (Handle)) \
  X(cuEventRecord, "", int, (Handle, Handle)) \
  X(cuEventSynchronize, "", int, (Handle)) \
  X(cuModuleLoadData, "", int, (Handle*, const void*)) \
  X(cuModuleUnload, "", int, (Handle)) \
  X(cuModuleGetFunction, "", int, (Handle*, Handle, const char*)) \
  X(cuLaunchKernel, "", int, (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                              unsigned, Handle, void**, void**)) \
  X(cuStreamBeginCapture, "_v2", int, (Handle, int)) \
  X(cuStreamEndCapture, "", int, (Handle, Handle*)) \
  X(cuGraphInstantiateWithFlags, "", int, (Handle*, Handle, unsigned long long)) \
  X(cuGraphDestroy, "", int, (Handle)) \
  X(cuGraphLaunch, "", int, (Handle, Handle)) \
  X(cuGraphExecDestroy, "", int, (Handle))
// clang-format on

namespace tnr::cuda {

using Address = unsigned long long;

TNR_DRIVER_CONSTANTS(TNR_DECLARE_CONSTANT)

struct DriverApi {
  TNR_DRIVER_FUNCTIONS(TNR_DECLARE_FUNCTION)
};

}  // namespace tnr::cuda

#endif
