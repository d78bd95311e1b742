#ifndef TNR_CUDA_GPU_H
#define TNR_CUDA_GPU_H

#include <string_view>

#include "cuda/staging.h"

namespace tnr::cuda {

// What stands behind a tnr_context. The card is current during every call, and while this is
// made and destroyed.
//
// Options, which docs/gpu.md explains: "cudnn", "graphs", "tf32", "workspace_limit",
// "memory_limit"; for tests "wide_indices" and "exact_blocks"; and, read only, "free_bytes" and
// "total_bytes".
class Gpu {
 public:
  explicit Gpu(Card& card);

  void set_option(std::string_view name, int64_t value);
  int64_t option(std::string_view name);

  void upload(void* to, const void* from_host, size_t bytes);
  void download(void* to_host, const void* from, size_t bytes);
  // Waits for the card, then raises any fault that a kernel has noted.
  void synchronize();
  void pace();
  void trim();
  Staging& staging();

  Context context;

 private:
  bool* flag(std::string_view name);
  void queue_download(void* to_host, const void* from, size_t bytes);

  bool graphs_ = true;
  DeviceFault fault_{};  // a member, so that it outlives a copy that an error leaves queued
  std::deque<Event> paces_;
  size_t next_pace_ = 0;
  std::unique_ptr<Staging> staging_;
};

}  // namespace tnr::cuda

#endif
