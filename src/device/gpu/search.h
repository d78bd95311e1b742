// The folders in which NVIDIA's files may be, the most wanted first.
#ifndef TNR_DEVICE_GPU_SEARCH_H
#define TNR_DEVICE_GPU_SEARCH_H

#include "device/gpu/diagnosis.h"

namespace tnr::gpu {

std::string remembered_folder(const Places& places);
void set_remembered_folder(const Places& places, const std::string& folder);

// Those in TNR_CUDA_PATH, or else the remembered one, whether they exist or not.
Strings pointed_folders(const Places& places);
// Where the system's loader looks for a bare name.
Strings loader_folders();

Strings driver_folders(const Places& places);
// `ldconfig FOLDER` can put a driver in the loader's cache that no configuration file leads to.
Strings drivers_in_loader_cache(const std::string& file);
Strings library_folders(const Places& places);

// System32; empty on other systems.
std::string windows_folder();

}  // namespace tnr::gpu

#endif
