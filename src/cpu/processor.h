// What the processor can do.
#ifndef TNR_CPU_PROCESSOR_H
#define TNR_CPU_PROCESSOR_H

#include "core/denormals.h"
#include "cpu/cpu_backend.h"

namespace tnr::cpu {

// The best that this build, this processor and the operating system all support.
InstructionSet best_instruction_set();

}  // namespace tnr::cpu

#endif
