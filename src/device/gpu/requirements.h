// The version and the parts that a copy must have. Checking them opens no file.
#ifndef TNR_DEVICE_GPU_REQUIREMENTS_H
#define TNR_DEVICE_GPU_REQUIREMENTS_H

#include "device/gpu/problems.h"

namespace tnr::gpu {

// The file names of those of the `wanted` parts that the copy lacks.
Strings absent_parts(const Copy& copy, const Strings& wanted);
Problems version_problems(const Copy& copy);
Problems part_problems(const Copy& copy);

}  // namespace tnr::gpu

#endif
