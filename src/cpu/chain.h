// Runs TNR_KERNEL_CHAIN block by block, so that what its steps hand on stays in the nearest cache.
#ifndef TNR_CPU_CHAIN_H
#define TNR_CPU_CHAIN_H

#include "cpu/map.h"

namespace tnr::cpu {

// An instruction set's function for a step, which is empty where it has none.
using StepMapping = Mapping (*)(const tnr_chain_step& step);

bool can_run_chain(const tnr_call& call, StepMapping mapping_of);
void run_chain(Context& context, const tnr_call& call, StepMapping mapping_of);

}  // namespace tnr::cpu

#endif
