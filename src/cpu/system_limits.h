// How much of the machine this process may use.
#ifndef TNR_CPU_SYSTEM_LIMITS_H
#define TNR_CPU_SYSTEM_LIMITS_H

#include <cstdint>

namespace tnr::cpu {

constexpr int64_t kUnlimited = INT64_MAX;

struct CoreLimits {
  int64_t usable;    // hardware threads, less what affinity and container limits withhold
  int64_t physical;  // as many of those as have a core to themselves
};

// Bytes, swap included.
struct MemoryLimits {
  int64_t total = kUnlimited;
  int64_t available = kUnlimited;
};

CoreLimits core_limits();
MemoryLimits memory_limits();

}  // namespace tnr::cpu

#endif
