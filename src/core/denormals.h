#ifndef TNR_CORE_DENORMALS_H
#define TNR_CORE_DENORMALS_H

#include <cstdint>

namespace tnr {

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

}  // namespace tnr

#endif
