// One whole examination, from a survey to a diagnosis.
#ifndef TNR_DEVICE_GPU_CHECKUP_H
#define TNR_DEVICE_GPU_CHECKUP_H

#include "device/gpu/survey.h"

namespace tnr::gpu {

// Leaves NCCL out, which only the doctor and a group of processes ask about.
Diagnosis check_up(Survey survey, const Places& places, const Waiting& waiting);
// Adds NCCL to a diagnosis that lacks it. Where any card is ready, `card` must be one of those.
void check_nccl(Diagnosis& diagnosis, const Survey& survey, const Places& places, size_t card,
                const Waiting& waiting);

}  // namespace tnr::gpu

#endif
