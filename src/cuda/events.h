// Counts of what the back end has done in this process, which show whether a fast path is in use.
// The option "count:NAME" reads one. Where TNR_GPU_LOG names a file, each event that has a detail
// also adds a line to it.
#ifndef TNR_CUDA_EVENTS_H
#define TNR_CUDA_EVENTS_H

#include <cstdint>
#include <string_view>

namespace tnr::cuda {

void count_event(std::string_view name, std::string_view detail = {}, int64_t amount = 1);
int64_t event_total(std::string_view name);

}  // namespace tnr::cuda

#endif
