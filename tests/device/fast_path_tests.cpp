// Each fast path has a slow one behind it that gives the same numbers. These tests read the back
// end's counters, so that a fast path that is off fails on a real card too.
#include "harness.h"
#include "ops/functions.h"
#include "workloads.h"

namespace tnr::test {
namespace {

void check_cudnn(const Workload& workload, const Counters& since) {
  const bool convolves = workload.has_layer("conv"), recurs = workload.has_layer("lstm");
  if (!wants_cudnn() || !(convolves || recurs)) return;
  if (gpu().option("cudnn") == 0) return expect(false, "cuDNN is on (the doctor says why not)");
  expect(since["cudnn_refusals"] == 0, "cuDNN refuses nothing");
  if (convolves) {
    // Each has a forward pass and two gradients, but for the first layer's input.
    const auto layers = std::count_if(workload.layers.begin(), workload.layers.end(),
                                      [](const Fields& layer) { return layer.has("conv"); });
    // Only the plain first step and the capture call it.
    expect(since["cudnn_convolutions"] >= 2 * (3 * layers - 1), "cuDNN runs every convolution");
  }
  if (recurs) {
    expect(since["cudnn_recurrent"] > 0, "cuDNN runs the recurrent layer");
    expect(since["cudnn_persistent"] > 0, "cuDNN's persistent algorithm runs it");
    expect(since["recurrent_recomputed"] == 0, "cuDNN's reserve space fits in the memo");
  }
}

// On a card this is also the one comparison with the CPU at sizes where cuDNN picks its fast
// algorithms.
void check_workload(const Workload& workload) {
  constexpr int64_t kSteps = 3;
  const Counters since;
  WorkloadFit fit(workload, gpu());
  fit.train(kSteps);
  expect(gpu().option("graphs") != 0, "graph replay is on (the doctor says why not)");
  expect(since["capture_errors"] == 0, "every capture of a graph succeeds");
  check_cudnn(workload, since);
  if (workload.has_layer("dropout") || workload.has_layer("encoder"))
    expect(since["chain_launches"] > 0, "chains of element-wise operations are fused");
  const Counters warm;
  fit.train(kSteps);
  expect(warm["graph_replays"] >= kSteps, "graph replay runs every step");
  expect(fit.members == 1 || warm["stream_forks"] > 0, "members run side by side");
  expect(warm["graph_captures"] + warm["kernels_compiled"] + warm["cudnn_algorithms"] == 0,
         "later steps capture, compile and plan nothing");

  WorkloadFit reference(workload, cpu_device());
  reference.train(kSteps);
  reference.train(kSteps);
  // Convolutions train in TF32, which keeps three digits.
  expect_close(fit.losses(), reference.losses(), workload.has_layer("conv") ? 1e-2 : 1e-3,
               "the loss");
}

DEVICE_TESTS(fast_path) {
  for (const Workload& workload : read_workloads()) {
    add_test(__FILE__, "fast_paths_of_" + workload.name,
             [=] { check_workload(workload.for_this_device()); });
  }
}

DEVICE_TEST(fast_paths_load_kernels_from_the_cache) {
  const auto add_on_a_new_context = [] {
    const auto device = fresh_gpu();
    const Value x = moved(noise({4}, 1), *device);
    numbers((x + x).tensor());
  };
  add_on_a_new_context();
  const Counters since;
  add_on_a_new_context();
  expect(since["kernels_compiled"] == 0, "a compiled kernel is kept on disk");
}

}  // namespace
}  // namespace tnr::test
