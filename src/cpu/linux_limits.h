// The limits that Linux describes in /proc and /sys. Each function reads below `root`, which is
// empty for the running system. What cannot be read limits nothing.
#ifndef TNR_CPU_LINUX_LIMITS_H
#define TNR_CPU_LINUX_LIMITS_H

#include <cstdint>
#include <string>
#include <vector>

#include "cpu/system_limits.h"

namespace tnr::cpu {

// The tightest quota of this process's control group and those above it, rounded up to cores.
int64_t linux_core_quota(const std::string& root);

// How many cores these hardware threads belong to.
int64_t linux_physical_cores(const std::string& root, const std::vector<int>& hardware_threads);

MemoryLimits linux_memory_limits(const std::string& root);

}  // namespace tnr::cpu

#endif
