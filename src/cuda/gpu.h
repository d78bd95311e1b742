#ifndef TNR_CUDA_GPU_H
#define TNR_CUDA_GPU_H

#include <string_view>
#include <vector>

#include "cuda/staging.h"

namespace tnr::cuda {

// What stands behind a tnr_context. The card is current during every call, and while this is
// made and destroyed.
//
// Options, which docs/gpu.md explains: "cudnn", "graphs", "tf32", "workspace_limit",
// "memory_limit"; for tests "wide_indices" and "exact_blocks"; and, read only, "free_bytes" and
// "total_bytes".
//
// Setting "stream" to a number from 1 up to the option "side_streams" sends later work to that side
// stream, which has temporaries and library handles of its own. It follows all that the main stream
// was given. Setting 0 returns to the main stream, which then follows all of theirs. A graph
// replays on the stream that captured it. Memory is allocated and released only on the main stream.
class Gpu {
 public:
  explicit Gpu(Card& card, Gpu* main = nullptr);

  // The one whose stream takes the work.
  Gpu& current() { return *current_; }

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
  void select_stream(int64_t number);
  void queue_download(void* to_host, const void* from, size_t bytes);

  bool graphs_ = true;
  DeviceFault fault_{};  // a member, so that it outlives a copy that an error leaves queued
  std::deque<Event> paces_;
  size_t next_pace_ = 0;
  std::unique_ptr<Staging> staging_;
  Event handover_;
  bool is_forked_ = false;
  std::vector<std::unique_ptr<Gpu>> sides_;
  Gpu* current_ = this;
  int64_t stream_number_ = 0;
};

}  // namespace tnr::cuda

#endif
