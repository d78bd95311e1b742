// Counters for tests to read.
#include <cstring>

#include "driver/state.h"

namespace stand_in {
namespace {

struct Counter {
  const char* name;
  long long value = 0;
};

Counter counters[] = {{"launches"},         {"kernels_run"},
                      {"work_queued"},      {"graph_launches"},
                      {"captures"},         {"synchronisations"},
                      {"allocations"},      {"frees"},
                      {"bytes_in_use"},     {"pinned_allocations"},
                      {"copies_to_device"}, {"copies_to_host"},
                      {"pageable_copies"},  {"modules"},
                      {"cublas_calls"},     {"cudnn_calls"},
                      {"nccl_calls"},       {"refusals"}};

long long* find_counter(const char* name) {
  for (Counter& each : counters) {
    if (std::strcmp(each.name, name) == 0) return &each.value;
  }
  return nullptr;
}

__attribute__((destructor)) void write_counters() {
  if (!initialised_here()) return;
  FILE* file = std::fopen(setting("COUNTERS").c_str(), "w");
  if (file == nullptr) return;
  for (const Counter& each : counters) std::fprintf(file, "%s %lld\n", each.name, each.value);
  std::fclose(file);
}

}  // namespace

long long& counter(const char* name) { return *find_counter(name); }

}  // namespace stand_in

extern "C" long long tnr_stand_in_counter(const char* name) {
  const long long* value = stand_in::find_counter(name);
  return value == nullptr ? -1 : *value;
}

// In the form that R's .C() calls.
extern "C" void tnr_stand_in_read_counter(const char** name, double* value) {
  *value = static_cast<double>(tnr_stand_in_counter(*name));
}

// Called without the driver's lock.
extern "C" void tnr_stand_in_count_refusal() {
  __atomic_fetch_add(&stand_in::counter("refusals"), 1, __ATOMIC_RELAXED);
}
