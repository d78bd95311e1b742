// The CUDA back end's C table, and the library's one exported symbol.
#include "core/c_table.h"
#include "core/error.h"
#include "cuda/dispatch.h"
#include "cuda/gpu.h"
#include "cuda/graph.h"
#include "cuda/vendor/nccl.h"

#ifdef _WIN32
#define TNR_EXPORT __declspec(dllexport)
#else
#define TNR_EXPORT __attribute__((visibility("default")))
#endif

struct tnr_context {
  tnr::cuda::Card card;
  std::unique_ptr<tnr::cuda::Gpu> gpu;
};

struct tnr_graph : tnr::cuda::Graph {
  using Graph::Graph;
};

struct tnr_peers : tnr::cuda::Peers {
  using Peers::Peers;
};

namespace tnr::cuda {
namespace {

// The libraries are the process's, and so is this.
std::shared_ptr<const Libraries>& attached() {
  static std::shared_ptr<const Libraries> libraries;
  return libraries;
}

template <class Action>
tnr_status on_card(tnr_context* context, tnr_message* message, const Action& action) noexcept {
  return guarded(message, [&] {
    const Card::Current current(context->card);
    action(*context->gpu);
  });
}

template <class Action>
tnr_status on_stream(tnr_context* context, tnr_message* message, const Action& action) noexcept {
  return on_card(context, message, [&](Gpu& gpu) { action(gpu.current()); });
}

// For entries that cannot report: what they cannot free after a fork or a fatal error stays.
template <class Action>
bool quietly(tnr_context* context, const Action& action) noexcept {
  tnr_message ignored;
  return on_card(context, &ignored, action) == TNR_OK;
}

void add_lifetime(tnr_backend& table) {
  table.entry_points = entry_points;
  table.attach = [](const tnr_host* host, tnr_message* message) {
    return guarded(message, [&] { attached() = resolve_libraries(*host); });
  };
  table.open = [](int32_t index, tnr_context** context, tnr_message* message) {
    return guarded(message, [&] {
      if (!attached()) fail(ErrorKind::internal, {"NVIDIA's libraries have not been attached."});
      std::unique_ptr<tnr_context> opened(new tnr_context{Card(attached(), index), nullptr});
      const Card::Current current(opened->card);
      opened->gpu = std::make_unique<Gpu>(opened->card);
      *context = opened.release();
    });
  };
  table.close = [](tnr_context* context) {
    if (quietly(context, [&](Gpu& /*gpu*/) { context->gpu.reset(); })) delete context;
  };
  table.set_option = [](tnr_context* context, const char* name, int64_t value,
                        tnr_message* message) {
    return on_card(context, message, [&](Gpu& gpu) { gpu.set_option(name, value); });
  };
  table.get_option = [](tnr_context* context, const char* name, int64_t* value,
                        tnr_message* message) {
    return on_card(context, message, [&](Gpu& gpu) { *value = gpu.option(name); });
  };
}

void add_memory(tnr_backend& table) {
  table.allocate = [](tnr_context* context, size_t bytes, void** data, tnr_message* message) {
    return on_card(context, message, [&](Gpu& gpu) { *data = gpu.context.blocks.allocate(bytes); });
  };
  table.release = [](tnr_context* context, void* data, size_t /*bytes*/) {
    context->gpu->context.blocks.release(data);
  };
  table.trim = [](tnr_context* context) { quietly(context, [](Gpu& gpu) { gpu.trim(); }); };
  table.upload = [](tnr_context* context, void* to, const void* from, size_t bytes,
                    tnr_message* message) {
    return on_card(context, message, [&](Gpu& gpu) { gpu.upload(to, from, bytes); });
  };
  table.download = [](tnr_context* context, void* to, const void* from, size_t bytes,
                      tnr_message* message) {
    return on_card(context, message, [&](Gpu& gpu) { gpu.download(to, from, bytes); });
  };
  table.stage = [](tnr_context* context, size_t bytes, void** host, tnr_message* message) {
    return on_stream(context, message, [&](Gpu& gpu) { *host = gpu.staging().lend(bytes); });
  };
  table.upload_staged = [](tnr_context* context, void* to, tnr_message* message) {
    return on_stream(context, message, [&](Gpu& gpu) { gpu.staging().upload(to); });
  };
}

void add_work(tnr_backend& table) {
  table.has_kernel = [](int32_t kernel) -> int32_t { return has_launcher(kernel) ? 1 : 0; };
  table.accepts = [](tnr_context* context, const tnr_call* call) {
    int32_t accepted = 0;
    quietly(context,
            [&](Gpu& gpu) { accepted = accepts_call(gpu.current().context, *call) ? 1 : 0; });
    return accepted;
  };
  table.launch = [](tnr_context* context, const tnr_call* call, tnr_message* message) {
    return on_stream(context, message, [&](Gpu& gpu) { run_call(gpu.context, *call); });
  };
  table.synchronize = [](tnr_context* context, tnr_message* message) {
    return on_card(context, message, [](Gpu& gpu) { gpu.synchronize(); });
  };
  table.pace = [](tnr_context* context, tnr_message* message) {
    return on_stream(context, message, [](Gpu& gpu) { gpu.pace(); });
  };
  table.capture = [](tnr_context* context, const tnr_call* calls, size_t count, tnr_graph** graph,
                     tnr_message* message) {
    return on_stream(context, message,
                     [&](Gpu& gpu) { *graph = new tnr_graph(gpu.context, calls, count); });
  };
  table.replay = [](tnr_context* context, tnr_graph* graph, tnr_message* message) {
    return on_card(context, message, [&](Gpu& /*gpu*/) { graph->replay(); });
  };
  table.release_graph = [](tnr_context* context, tnr_graph* graph) {
    quietly(context, [&](Gpu& /*gpu*/) { delete graph; });
  };
}

void add_sums(tnr_backend& table) {
  table.peer_info = [](tnr_context* context, tnr_peer_info* info, tnr_message* message) {
    return on_card(context, message, [&](Gpu& /*gpu*/) { *info = peer_info(context->card); });
  };
  table.new_peers_id = [](tnr_context* context, tnr_peers_id* id, tnr_message* message) {
    return on_card(context, message, [&](Gpu& /*gpu*/) { *id = new_peers_id(context->card); });
  };
  table.join = [](tnr_context* context, const tnr_peers_id* id, int32_t rank, int32_t size,
                  tnr_peers** peers, tnr_message* message) {
    return on_card(context, message,
                   [&](Gpu& gpu) { *peers = new tnr_peers(gpu.context, *id, rank, size); });
  };
  table.sum = [](tnr_context* context, tnr_peers* peers, void* data, int64_t count, int32_t dtype,
                 tnr_message* message) {
    return on_card(context, message, [&](Gpu& /*gpu*/) { peers->sum(data, count, dtype); });
  };
  table.poll = [](tnr_context* context, tnr_peers* peers, int32_t* is_done, tnr_message* message) {
    return on_card(context, message, [&](Gpu& /*gpu*/) { *is_done = peers->poll() ? 1 : 0; });
  };
  table.leave = [](tnr_context* context, tnr_peers* peers, int32_t at_once) {
    quietly(context, [&](Gpu& /*gpu*/) {
      peers->leave(at_once != 0);
      delete peers;
    });
  };
}

}  // namespace
}  // namespace tnr::cuda

// The table only grows, and the engine judges whether it can use it.
extern "C" TNR_EXPORT const tnr_backend* tnr_get_backend(uint16_t /*major*/, uint16_t /*minor*/) {
  static const tnr_backend table = [] {
    tnr_backend entries = tnr::named_table("cuda");
    tnr::cuda::add_lifetime(entries);
    tnr::cuda::add_memory(entries);
    tnr::cuda::add_work(entries);
    tnr::cuda::add_sums(entries);
    return entries;
  }();
  return &table;
}
