#include <sys/wait.h>

#include <cmath>

#include "checks/check.h"

extern "C" long long tnr_stand_in_counter(const char* name);

namespace checks {
namespace {

void read_device_memory() {
  const Gpu gpu;
  const float* x = gpu.upload({1});
  ok(gpu.wait());
  expect(*x == 1);
}

// What one stream reads of a copy that another makes from pinned memory, set to 1 and then to 2.
float read_across_streams(bool wait) {
  const Gpu copier;
  const Gpu reader;
  float* x = reader.allocate(1);
  void* pinned = nullptr;
  CUevent copied = nullptr;
  ok(cuMemAllocHost(&pinned, 4));
  ok(cuEventCreate(&copied, CU_EVENT_DISABLE_TIMING));
  *static_cast<float*>(pinned) = 1;
  ok(cuMemcpyHtoDAsync(address_of(x), pinned, 4, copier.stream));
  ok(cuEventRecord(copied, copier.stream));
  *static_cast<float*>(pinned) = 2;
  if (wait) ok(cuStreamWaitEvent(reader.stream, copied, 0));
  return reader.download(x, 1)[0];
}

float after_two_replays() {
  const Gpu gpu;
  float* x = gpu.upload({0});
  CUgraph graph = nullptr;
  CUgraphExec ready = nullptr;
  ok(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  ok(gpu.launch("increment", x, 1));
  ok(cuStreamEndCapture(gpu.stream, &graph));
  ok(cuGraphInstantiateWithFlags(&ready, graph, 0));
  ok(cuGraphDestroy(graph));
  for (int i = 0; i < 2; ++i) ok(cuGraphLaunch(ready, gpu.stream));
  return gpu.download(x, 1)[0];
}

void expect_broken_capture(CUresult (*call)(const Gpu&, float*)) {
  const Gpu gpu;
  float* x = gpu.allocate(1);
  CUgraph graph = nullptr;
  ok(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  expect(call(gpu, x) != CUDA_SUCCESS);
  expect(cuStreamEndCapture(gpu.stream, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  ok(gpu.wait());
}

// clang-format off
const Check kDriverChecks[] = {
  {"cuInit and a context come first", "no context is current", [] {
    CUdeviceptr address = 0;
    expect(cuMemAlloc(&address, 4) == CUDA_ERROR_NOT_INITIALIZED);
    ok(cuInit(0));
    expect(cuMemAlloc(&address, 4) == CUDA_ERROR_INVALID_CONTEXT);
  }},
  {"a fork", "forked", [] {
    ok(cuInit(0));
    ok(in_child([] { expect(cuInit(0) == CUDA_ERROR_NOT_INITIALIZED); }));
  }},
  {"a failure on request", "", [] {
    set("FAIL", "cuMemAlloc_v2:2,cuInit:803");
    expect(cuInit(0) == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  }},
  {"a host read", "", [] { expect(WTERMSIG(in_child(read_device_memory)) == SIGSEGV); }},
  {"memory is limited, and starts as NaN", "", [] {
    set("CARDS", "9.0:1");
    const Gpu gpu;
    CUdeviceptr address = 0;
    expect(std::isnan(gpu.download(gpu.allocate(1 << 18), 1)[0]));
    expect(cuMemAlloc(&address, 1) == CUDA_ERROR_OUT_OF_MEMORY);
  }},
  {"a long fill", "outside its allocation", [] {
    const Gpu gpu;
    expect(cuMemsetD8Async(address_of(gpu.allocate(1)), 0, 5, gpu.stream) != CUDA_SUCCESS);
  }},
  {"use after free", "no live allocation", [] {
    const Gpu gpu;
    float* x = gpu.allocate(64);
    ok(cuMemFree(address_of(x)));
    gpu.allocate(64);
    ok(gpu.launch("increment", x));
    expect(gpu.wait() == CUDA_ERROR_ILLEGAL_ADDRESS);
  }},
  {"another card's memory", "no live allocation of this card", [] {
    set("CARDS", "9.0,9.0");
    float* x = Gpu(0).allocate(64);
    const Gpu other(1);
    ok(other.launch("increment", x));
    expect(other.wait() == CUDA_ERROR_ILLEGAL_ADDRESS);
  }},
  {"a missing wait shows", "", [] { expect(std::isnan(read_across_streams(false))); }},
  {"pinned memory is read late, or early on request", "", [] {
    expect(read_across_streams(true) == 2);
    set("EARLY_COPIES", "1");
    expect(read_across_streams(true) == 1);
  }},
  {"a capture does not run, and a replay does", "", [] {
    expect(after_two_replays() == 2);
    expect(tnr_stand_in_counter("launches") == 1 && tnr_stand_in_counter("kernels_run") == 2);
    set("WRONG", "replay");
    expect(after_two_replays() == 0);
  }},
  {"a wait in a capture", "during its capture", [] {
    expect_broken_capture([](const Gpu& gpu, float*) { return gpu.wait(); });
  }},
  {"a free in a strict capture", "only a relaxed capture", [] {
    expect_broken_capture([](const Gpu&, float* x) { return cuMemFree(address_of(x)); });
  }},
  {"a pageable copy in a capture", "pageable", [] {
    expect_broken_capture([](const Gpu& gpu, float* x) {
      return cuMemcpyHtoDAsync(address_of(x), &gpu, 4, gpu.stream);
    });
  }},
  {"a broken capture on request", "", [] {
    set("BREAK_CAPTURE", "1");
    expect_broken_capture([](const Gpu& gpu, float* x) {
      return cuMemsetD8Async(address_of(x), 0, 4, gpu.stream);
    });
  }},
};
// clang-format on

}  // namespace
}  // namespace checks
