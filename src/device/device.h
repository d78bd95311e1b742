#ifndef TNR_DEVICE_DEVICE_H
#define TNR_DEVICE_DEVICE_H

#include <string>

#include "device/queue.h"

namespace tnr {

// An open context of a back end. Turns the C table's statuses into errors.
class Device final : public Queue {
 public:
  Device(const tnr_backend& backend, int index, std::string name);
  ~Device() override;

  const std::string& name() const { return name_; }
  const tnr_backend& backend() const { return backend_; }
  Device& device() override { return *this; }

  void* allocate(int64_t bytes) override;
  void release(void* data, int64_t bytes) noexcept override;
  int64_t live_bytes() const { return live_bytes_; }
  void trim() { backend_.trim(context_); }

  void upload(void* to, const void* from_host, int64_t bytes);
  void download(void* to_host, const void* from, int64_t bytes);
  bool accepts(const tnr_call& call);
  void run(const tnr_call& call);
  void synchronize();

  // Whether work is queued, and done while the host goes on.
  bool is_asynchronous() const { return backend_.pace != nullptr; }
  // Keeps the host from running so far ahead that an interrupt would have to wait.
  void pace();

  // Calls that have run before, ready to replay as one. Null where the device cannot.
  using Graph = std::shared_ptr<tnr_graph>;
  Graph capture(const std::vector<tnr_call>& calls);
  void replay(const Graph& graph);

  // Lends host memory to fill, then queues its copy without waiting for earlier work.
  bool stages_uploads() const { return backend_.stage != nullptr; }
  void* stage(int64_t bytes);
  void upload_staged(void* to);

  // Sums with other processes' devices, as backend.h describes. Nothing here waits for them.
  // The version is 0 where the device cannot.
  tnr_peer_info peer_info();
  tnr_peers_id new_peers_id();
  tnr_peers* join_peers(const tnr_peers_id& id, int rank, int size);
  void queue_sum(tnr_peers* peers, void* data, int64_t count, DType dtype);
  bool poll_peers(tnr_peers* peers);
  void leave_peers(tnr_peers* peers, bool at_once) noexcept;

  int64_t option(const char* name);
  void set_option(const char* name, int64_t value);
  // Rises with each new setting, which a graph that was captured before would not follow.
  int64_t settings_version() const { return settings_version_; }

 protected:
  void submit(const tnr_call& call, Operands inputs, Operands outputs,
              const Params& params) override;

 private:
  void check(tnr_status status);
  void require_peers();

  const tnr_backend& backend_;
  std::string name_;
  tnr_context* context_ = nullptr;
  tnr_message message_{};
  int64_t live_bytes_ = 0;
  int64_t settings_version_ = 0;
};

}  // namespace tnr

#endif
