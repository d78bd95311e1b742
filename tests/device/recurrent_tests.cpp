// Recurrent layers against the CPU: through cuDNN, and decomposed where it is off or refuses.
#include "../engine/networks.h"
#include "harness.h"
#include "ops/registry.h"

namespace tnr::test {
namespace {

struct Layer {
  std::string cell;
  int64_t count, steps, features, units;

  // dy, dlast, then the operator's inputs. `skipped` elements come before each in its memory.
  Values operands(Device& device, int64_t skipped) const {
    const int64_t sums = units * (cell == "lstm" ? 4 : cell == "gru" ? 3 : 1);
    const Shape state{cell == "lstm" ? 2 : 1, count, units};
    Values values;
    for (const Shape& shape :
         {Shape{count, steps, units}, state, Shape{count, steps, features}, state,
          Shape{features, sums}, Shape{units, sums}, Shape{sums}, Shape{sums}}) {
      const Value all = noise({shape.count() + skipped}, values.size(), DType::float32, -0.5, 0.5);
      values.push_back(reshape(slice(moved(all, device), 0, skipped, shape.count()), shape));
    }
    return values;
  }

  // y and last, then all gradients twice from one memo.
  Values results(Device& device, int64_t skipped = 0) const {
    Values inputs = operands(device, skipped);
    const Attrs attrs{{"cell", cell}};
    Values found = apply_all(op_named("recurrent"), {inputs.begin() + 2, inputs.end()}, attrs);
    inputs.push_back(found[0]);
    inputs.push_back(found[2]);
    found.pop_back();
    for (int round = 0; round < 2; ++round) {
      for (const Value& slope : apply_all(op_named("recurrent_grad"), inputs, attrs))
        found.push_back(slope);
    }
    return found;
  }

  void compare(Device& device, int64_t skipped = 0) const {
    const Values found = results(device, skipped), expected = results(cpu_device(), skipped);
    for (size_t i = 0; i < expected.size(); ++i) {
      expect_close(found[i].tensor(), expected[i].tensor(), 1e-4,
                   join({cell, " on ", count, " x ", steps, ", result ", i}));
    }
  }

  int64_t cudnn_calls(Device& device) const {
    const int64_t before = stand_in_counter("cudnn_calls");
    compare(device);
    return stand_in_counter("cudnn_calls") - before;
  }
};

void needs_stand_in_cudnn() {
  if (!on_stand_in() || gpu().option("cudnn") == 0) throw Skip{"it needs the stand-in's cuDNN"};
}

DEVICE_TEST(recurrent_cells_match_the_cpu) {
  for (const char* cell : {"lstm", "gru", "tanh", "relu"}) {
    Layer{cell, 1, 1, 1, 1}.compare(gpu());
    Layer{cell, 3, 2, 2, 3}.compare(gpu(), 1);
    Layer{cell, 5, 4, 3, 7}.compare(gpu(), 3);
    Layer{cell, 4, 3, 18, 20}.compare(gpu());
  }
}

DEVICE_TEST(recurrent_gradient_runs_forward_again_only_without_a_memo) {
  needs_stand_in_cudnn();
  // The stand-in's reserve space fits the memo of the first, and not that of the second.
  for (const auto& [layer, calls] :
       {std::pair{Layer{"lstm", 4, 5, 3, 8}, 1 + 2 * 2}, {Layer{"lstm", 2, 2, 3, 2}, 1 + 2 * 3}}) {
    layer.compare(gpu());  // the first use rehearses
    EXPECT(layer.cudnn_calls(gpu()) == calls);
  }
}

DEVICE_TEST(recurrent_layers_are_decomposed_whichever_call_cudnn_refuses) {
  needs_stand_in_cudnn();
  const Layer layer{"gru", 4, 3, 2, 8};
  for (const char* failure :
       {"cudnnSetRNNDescriptor_v8:3000", "cudnnSetRNNDataDescriptor:2000",
        "cudnnGetRNNTempSpaceSizes:3000", "cudnnGetRNNWeightParams:2000", "cudnnRNNForward:3000",
        "cudnnRNNBackwardData_v8:5000", "cudnnRNNBackwardWeights_v8:3000"}) {
    const auto device = fresh_gpu();
    setenv("TNR_STAND_IN_FAIL", failure, 1);
    layer.compare(*device);
    unsetenv("TNR_STAND_IN_FAIL");
    expect(layer.cudnn_calls(*device) == 0, join({"the refusal ", failure, " is remembered"}));
  }
}

DEVICE_TEST(recurrent_layers_of_few_units_are_persistent) {
  if (gpu().option("cudnn") == 0) throw Skip{"it needs cuDNN"};
  const auto persistent_calls = [](const Layer& layer, Device& device) {
    const int64_t before = device.option("count:cudnn_persistent");
    const int64_t all_before = device.option("count:cudnn_recurrent");
    layer.compare(device);
    EXPECT(device.option("count:cudnn_recurrent") == all_before + 3);
    return device.option("count:cudnn_persistent") - before;
  };
  EXPECT(persistent_calls({"lstm", 2, 3, 2, 128}, gpu()) == 3);
  EXPECT(persistent_calls({"gru", 2, 3, 2, 129}, gpu()) == 0);
  if (!on_stand_in()) return;
  setenv("TNR_STAND_IN_REFUSE_ALGORITHM", "3", 1);
  const auto device = fresh_gpu();
  for (const char* cell : {"lstm", "gru", "tanh", "relu"})
    EXPECT(persistent_calls({cell, 5, 4, 3, 7}, *device) == 0);
  unsetenv("TNR_STAND_IN_REFUSE_ALGORITHM");
}

DEVICE_TEST(recurrent_gradient_ignores_the_memo_of_a_refused_algorithm) {
  needs_stand_in_cudnn();
  const Layer layer{"lstm", 4, 5, 3, 8};
  const auto device = fresh_gpu();
  const Attrs attrs{{"cell", layer.cell}};
  Values inputs = layer.operands(*device, 0);
  const Values found = apply_all(op_named("recurrent"), {inputs.begin() + 2, inputs.end()}, attrs);
  inputs.insert(inputs.end(), {found[0], found[2]});
  const Tensor dx = apply_all(op_named("recurrent_grad"), inputs, attrs)[0].tensor();
  setenv("TNR_STAND_IN_REFUSE_ALGORITHM", "3", 1);
  expect_close(apply_all(op_named("recurrent_grad"), inputs, attrs)[0].tensor(), dx, 1e-5, "dx");
  unsetenv("TNR_STAND_IN_REFUSE_ALGORITHM");
}

DEVICE_TEST(recurrent_layers_use_tf32_only_when_asked_for) {
  needs_stand_in_cudnn();
  const auto device = fresh_gpu();
  const Layer layer{"relu", 4, 3, 64, 8};
  const auto error = [&] {
    return distance(to_device(layer.results(*device)[0].tensor(), cpu_device()),
                    layer.results(cpu_device())[0].tensor());
  };
  EXPECT(error() < 1e-5);
  device->set_option("tf32", 1);
  EXPECT(error() > 1e-5 && error() < 1e-2);
}

}  // namespace
}  // namespace tnr::test
