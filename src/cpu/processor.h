// All that depends on the processor's family.
#ifndef TNR_CPU_PROCESSOR_H
#define TNR_CPU_PROCESSOR_H

#include <cstdint>

#include "cpu/cpu_backend.h"

namespace tnr::cpu {

// The best that this build, this processor and the operating system all support.
InstructionSet best_instruction_set();

// While it lives, this thread treats denormal numbers as zero, where the processor can.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  uint64_t saved_mode_;
};

}  // namespace tnr::cpu

#endif
