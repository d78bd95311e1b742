#ifndef TNR_CUDA_API_NCCL_H
#define TNR_CUDA_API_NCCL_H

#include <tnr/backend.h>

#include <climits>

#include "cuda/api/binding.h"

// clang-format off
#define TNR_NCCL_CONSTANTS(X) \
  X(ncclSuccess, 0) \
  X(ncclInProgress, 7) \
  X(ncclSum, 0) \
  X(ncclInt32, 2) \
  X(ncclInt64, 4) \
  X(ncclFloat32, 7) \
  X(ncclFloat64, 8)

#define TNR_NCCL_FUNCTIONS(X) \
  X(ncclCommInitRankConfig, "", int, (Handle*, int, tnr_peers_id, int, NcclConfig*)) \
  X(ncclAllReduce, "", int, (const void*, void*, size_t, int, int, Handle, Handle)) \
  X(ncclGetVersion, "", int, (int*)) \
  X(ncclGetUniqueId, "", int, (tnr_peers_id*)) \
  X(ncclGetErrorString, "", const char*, (int)) \
  X(ncclGetLastError, "", const char*, (Handle)) \
  X(ncclCommGetAsyncError, "", int, (Handle, int*)) \
  X(ncclCommFinalize, "", int, (Handle)) \
  X(ncclCommDestroy, "", int, (Handle)) \
  X(ncclCommAbort, "", int, (Handle))
// clang-format on

namespace tnr::cuda {

TNR_NCCL_CONSTANTS(TNR_DECLARE_CONSTANT)

// ncclConfig_t as it was in 2.18. Later releases add fields, and go by `size` and `version`.
struct NcclConfig {
  size_t size = sizeof(NcclConfig);
  unsigned magic = 0xcafebeef;
  unsigned version = 21800;
  int blocking = INT_MIN;
  int cgaClusterSize = INT_MIN;
  int minCTAs = INT_MIN;
  int maxCTAs = INT_MIN;
  const char* netName = nullptr;
  int splitShare = INT_MIN;
  int trafficClass = INT_MIN;  // padding in 2.18, which later releases read
};

struct NcclApi {
  TNR_NCCL_FUNCTIONS(TNR_DECLARE_FUNCTION)
};

}  // namespace tnr::cuda

#endif
