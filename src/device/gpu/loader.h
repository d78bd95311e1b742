// Opens libraries in this process. The probe and the session share it, so that the session does
// exactly what the probe has survived.
#ifndef TNR_DEVICE_GPU_LOADER_H
#define TNR_DEVICE_GPU_LOADER_H

#include <tnr/backend.h>

#include "device/gpu/diagnosis.h"

namespace tnr::gpu {

std::string backend_file(const Places& places);
std::string probe_file(const Places& places);

// These throw a tnr::Error.
void* must_open(const std::string& path);
const tnr_backend& open_backend(const std::string& path);
// Opens each library's files in order, and hands the back end their symbols. With `find_nccl`,
// NCCL is opened only when the back end asks for it, from the files that this gives. Both functions
// may be null.
void attach_libraries(const tnr_backend& backend, const std::vector<Library>& libraries,
                      const std::string& kernel_cache,
                      void (*announce)(const char* step, const std::string& file, int seconds),
                      Strings (*find_nccl)() = nullptr);

}  // namespace tnr::gpu

#endif
