#include "cpu/system_limits.h"

#include <algorithm>
#include <thread>
#include <vector>

#if defined(_WIN32)
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#elif defined(__linux__)
#include <sched.h>

#include "cpu/linux_limits.h"
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace tnr::cpu {
namespace {

// These give no cores where the system does not say.
#if defined(_WIN32)

CoreLimits allowed_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present)) return {0, 0};
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(
      bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (!GetLogicalProcessorInformation(parts.data(), &bytes)) parts.clear();
  const auto is_allowed_core = [allowed](const SYSTEM_LOGICAL_PROCESSOR_INFORMATION& part) {
    return part.Relationship == RelationProcessorCore && (part.ProcessorMask & allowed) != 0;
  };
  return {__builtin_popcountll(allowed),
          std::count_if(parts.begin(), parts.end(), is_allowed_core)};
}

#elif defined(__linux__)

CoreLimits allowed_cores() {
  constexpr int kMostThreads = 8192;
  std::vector<cpu_set_t> mask(kMostThreads / CPU_SETSIZE);
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  if (sched_getaffinity(0, bytes, mask.data()) != 0) return {0, 0};
  std::vector<int> threads;
  for (int thread = 0; thread < kMostThreads; ++thread) {
    if (CPU_ISSET_S(thread, bytes, mask.data())) threads.push_back(thread);
  }
  return {std::min(static_cast<int64_t>(threads.size()), linux_core_quota("")),
          linux_physical_cores("", threads)};
}

#elif defined(__APPLE__)

CoreLimits allowed_cores() {
  int physical = 0;
  size_t size = sizeof physical;
  sysctlbyname("hw.physicalcpu", &physical, &size, nullptr, 0);
  return {0, physical};
}

#else

CoreLimits allowed_cores() { return {0, 0}; }

#endif

}  // namespace

CoreLimits core_limits() {
  CoreLimits cores = allowed_cores();
  if (cores.usable == 0) cores.usable = std::max(1U, std::thread::hardware_concurrency());
  if (cores.physical == 0 || cores.physical > cores.usable) cores.physical = cores.usable;
  return cores;
}

MemoryLimits memory_limits() {
#if defined(_WIN32)
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  if (!GlobalMemoryStatusEx(&status)) return {};
  // Windows itself refuses memory that it cannot commit.
  return {static_cast<int64_t>(status.ullTotalPageFile), kUnlimited};
#elif defined(__linux__)
  return linux_memory_limits("");
#elif defined(__APPLE__)
  int64_t physical = 0;
  size_t size = sizeof physical;
  if (sysctlbyname("hw.memsize", &physical, &size, nullptr, 0) != 0) return {};
  // Swap grows on demand here. Allow for as much of it as there is memory.
  return {2 * physical, kUnlimited};
#else
  return {};
#endif
}

}  // namespace tnr::cpu
