#ifndef TNR_CUDA_LIBRARIES_H
#define TNR_CUDA_LIBRARIES_H

#include <tnr/backend.h>

#include <memory>
#include <optional>
#include <string>

#include "cuda/api/cublas.h"
#include "cuda/api/cudnn.h"
#include "cuda/api/driver.h"
#include "cuda/api/nccl.h"
#include "cuda/api/nvrtc.h"

namespace tnr::cuda {

struct Libraries {
  DriverApi driver;
  NvrtcApi nvrtc;
  CublasApi cublas;
  std::optional<CudnnApi> cudnn;
  std::string cache_folder;
  tnr_host host{};

  // Asks the host each time, so that a process that never sums with others never opens NCCL.
  std::optional<NcclApi> find_nccl() const;
};

const char* const* entry_points(const char* library);

// Resolves every entry point now, so that a missing one is an error here and never a crash later.
std::shared_ptr<const Libraries> resolve_libraries(const tnr_host& host);

}  // namespace tnr::cuda

#endif
