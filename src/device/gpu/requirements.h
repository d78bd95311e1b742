// The version and the parts that a copy must have. Checking them opens no file.
#ifndef TNR_DEVICE_GPU_REQUIREMENTS_H
#define TNR_DEVICE_GPU_REQUIREMENTS_H

#include "device/gpu/problems.h"

namespace tnr::gpu {

Problems version_problems(const Copy& copy);
Problems part_problems(const Copy& copy);

}  // namespace tnr::gpu

#endif
