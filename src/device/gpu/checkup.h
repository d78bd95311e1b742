// One whole examination, from a survey to a diagnosis.
#ifndef TNR_DEVICE_GPU_CHECKUP_H
#define TNR_DEVICE_GPU_CHECKUP_H

#include "device/gpu/survey.h"

namespace tnr::gpu {

Diagnosis check_up(Survey survey, const Places& places, const Waiting& waiting);

}  // namespace tnr::gpu

#endif
