// Convolutions through cuDNN: uneven padding, TF32, and what follows a refusal.
#include "../engine/networks.h"
#include "device/self_test.h"
#include "harness.h"
#include "train/ensemble.h"

namespace tnr::test {
namespace {

// One of the stand-in's variables, set while this lives.
class StandInSetting {
 public:
  StandInSetting(const char* name, const char* value) : name_(join({"TNR_STAND_IN_", name})) {
    if (!on_stand_in()) throw Skip{"only the stand-in fails on request"};
    setenv(name_.c_str(), value, 1);
  }
  StandInSetting(const StandInSetting&) = delete;
  StandInSetting& operator=(const StandInSetting&) = delete;
  ~StandInSetting() { unsetenv(name_.c_str()); }

 private:
  std::string name_;
};

std::unique_ptr<Device> exact_cudnn() {
  if (gpu().option("cudnn") == 0) throw Skip{"it needs cuDNN"};
  auto device = fresh_gpu();
  device->set_option("tf32", 0);
  return device;
}

int64_t events(const char* name) { return gpu().option(join({"count:", name}).c_str()); }

struct ConvolutionCase {
  Shape space, size, stride, dilation, before, after;
  int64_t groups = 1;

  Values passes(Device& device) const {
    const Attrs attrs{{"space", space},       {"size", size},     {"stride", stride},
                      {"dilation", dilation}, {"before", before}, {"after", after},
                      {"groups", groups}};
    const Value x = moved(noise(Shape{2} + space + Shape{4}, 1), device);
    const Value w = moved(noise(size + Shape{4 / groups, 4}, 2), device);
    const Value y = apply_op("conv", {x, w}, attrs);
    const Value dy = moved(noise(y.shape(), 3), device);
    return {y, apply_op("conv_input_grad", {dy, w}, attrs),
            apply_op("conv_weight_grad", {x, dy}, attrs)};
  }

  // Gives the number of passes that cuDNN ran.
  int64_t compare(Device& device) const {
    const int64_t earlier = events("cudnn_convolutions");
    const Values found = passes(device), expected = passes(cpu_device());
    for (size_t i = 0; i < found.size(); ++i)
      expect_close(found[i].tensor(), expected[i].tensor(), 1e-4,
                   join({describe(space), ", pass ", i}));
    return events("cudnn_convolutions") - earlier;
  }
};

ConvolutionCase halving() { return {{8, 6}, {3, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1}}; }

DEVICE_TEST(cudnn_takes_uneven_padding) {
  const auto device = exact_cudnn();
  for (const ConvolutionCase& each :
       {halving(),
        {{8, 7}, {3, 3}, {2, 2}, {1, 1}, {0, 1}, {1, 1}, 4},  // depthwise
        {{5, 5}, {4, 2}, {1, 1}, {1, 1}, {1, 0}, {2, 1}},     // an even window
        {{10}, {5}, {2}, {1}, {1}, {2}},
        {{7}, {3}, {1}, {2}, {4}, {0}},  // causal
        {{9}, {3}, {3}, {1}, {2}, {0}},  // the end is never read
        {{4, 3, 4}, {3, 2, 3}, {2, 1, 2}, {1, 1, 1}, {0, 1, 0}, {1, 0, 1}, 2}}) {
    expect(each.compare(*device) == 3, "cuDNN runs all passes on " + describe(each.space));
  }
}

DEVICE_TEST(cudnn_takes_transposed_convolutions_that_double_the_size) {
  const auto device = exact_cudnn();
  const Value x = noise({2, 4, 3, 4}, 1), w = noise({3, 3, 2, 4}, 2);
  const Attrs attrs{{"stride", Dims{2, 2}}, {"after", Dims{1, 1}}};
  const int64_t earlier = events("cudnn_convolutions");
  expect_close(apply_op("conv_transpose", {moved(x, *device), moved(w, *device)}, attrs).tensor(),
               apply_op("conv_transpose", {x, w}, attrs).tensor(), 1e-4, "the result");
  EXPECT(events("cudnn_convolutions") == earlier + 1);
}

DEVICE_TEST(cudnn_refusals_lead_to_the_next_algorithm_and_then_the_decomposition) {
  const auto device = exact_cudnn();
  const int64_t earlier = events("cudnn_refusals");
  {
    const StandInSetting refusal("REFUSE_ALGORITHM", "1");
    EXPECT(halving().compare(*device) == 3 && halving().compare(*device) == 3);
    EXPECT(events("cudnn_refusals") == earlier + 3);
  }
  const StandInSetting refusal("REFUSE_ALGORITHM", "0");
  EXPECT(halving().compare(*device) == 0 && halving().compare(*device) == 0);
  EXPECT(events("cudnn_refusals") == earlier + 6);
}

DEVICE_TEST(cudnn_fails_the_self_test_with_its_reason_if_any_pass_is_refused) {
  test_convolution(*exact_cudnn());
  for (const char* failure : {"cudnnConvolutionForward:3000", "cudnnConvolutionBackwardData:3000",
                              "cudnnConvolutionBackwardFilter:3000",
                              "cudnnGetConvolutionBackwardDataAlgorithm_v7:3000"}) {
    const StandInSetting refusal("FAIL", failure);
    const std::string message = expect_error(
        ErrorKind::device, [] { test_convolution(*exact_cudnn()); }, failure);
    EXPECT(message.find("CUDNN_STATUS_NOT_SUPPORTED") != std::string::npos);
  }
}

Model series_classifier() {
  ModelBuilder net;
  Value x = net.input({6, 2});
  for (const int64_t stride : {1, 2}) {
    const Values weights{net.weight({3, x.shape().back(), 8}, -0.4, 0.4), net.weight({8}, 0, 0)};
    x = ModelBuilder::relu(
        apply_op("conv", {x, weights[0], weights[1]},
                 {{"stride", Dims{stride}}, {"before", Dims{2 - stride}}, {"after", Dims{1}}}));
  }
  return net.classifier(net.dense(net.recurrent(x, "gru", 8), 3));
}

// The losses of four epochs of one step. From epoch `first`, the stand-in has this setting.
Tensor losses_with(Device& device, int first = -1, const char* name = "", const char* value = "") {
  const Model model = series_classifier();
  Training trainer(model, labelled_data(model, 8), kAdam, 8, 5, device);
  std::optional<StandInSetting> setting;
  std::vector<double> losses;
  for (int epoch = 0; epoch < 4; ++epoch) {
    if (epoch == first) setting.emplace(name, value);
    losses.push_back(train_epoch(trainer, 8, 0.03));
  }
  return tensor_of(losses, {DType::float64, {4}});
}

DEVICE_TEST(cudnn_refusals_never_end_a_fit) {
  const Tensor expected = losses_with(cpu_device());
  // The first step is launched plainly, and the second is captured.
  for (const int first : {0, 1}) {
    for (const char* failure : {"cudnnConvolutionForward:3000", "cudnnConvolutionBackwardData:5000",
                                "cudnnConvolutionBackwardFilter:4000", "cudnnRNNForward:3000",
                                "cudnnRNNBackwardData_v8:5000", "cudnnRNNBackwardWeights_v8:2000"})
      expect_close(losses_with(*exact_cudnn(), first, "FAIL", failure), expected, 1e-4, failure);
    for (const char* algorithm : {"1", "3"}) {
      const int64_t replays = events("graph_replays");
      expect_close(losses_with(*exact_cudnn(), first, "REFUSE_ALGORITHM", algorithm), expected,
                   1e-4, join({"a fit without algorithm ", algorithm}));
      EXPECT(events("graph_replays") > replays || (first == 1 && *algorithm == '3'));
    }
  }
}

DEVICE_TEST(cudnn_refusals_never_end_a_fit_of_several_members) {
  const Model model = image_classifier();
  const int64_t forks = events("stream_forks");
  const auto losses = [&](Device& device, const char* failure) {
    Ensemble ensemble({model, model}, {kAdam}, 4, {5, 6}, device);
    std::optional<StandInSetting> setting;
    std::vector<double> values;
    for (int epoch = 0; epoch < 3; ++epoch) {
      if (epoch == 1) setting.emplace("FAIL", failure);
      ensemble.start_epoch(labelled_data(model, 8), {{0, 1, 2, 3}, {4, 5, 6, 7}},
                           scalar(0.03, DType::float64).tensor());
      while (!ensemble.is_done()) ensemble.advance(0, {});
      for (const std::vector<double>& means : ensemble.means()) values.push_back(means[0]);
    }
    return tensor_of(values, {DType::float64, {6}});
  };
  for (const char* failure :
       {"cudnnConvolutionForward:3000", "cudnnConvolutionBackwardFilter:5000"})
    expect_close(losses(*exact_cudnn(), failure), losses(cpu_device(), ""), 1e-4, failure);
  EXPECT(events("stream_forks") > forks);
}

DEVICE_TEST(cudnn_is_not_blamed_for_a_broken_capture) {
  const auto device = exact_cudnn();
  const Tensor expected = losses_with(*device);
  const int64_t earlier = events("cudnn_convolutions");
  expect_close(losses_with(*device, 0, "BREAK_CAPTURE", "1"), expected, 1e-6, "the loss");
  EXPECT(events("cudnn_convolutions") == earlier + 4 * 5);
}

DEVICE_TEST(cudnn_rounds_to_tf32_only_in_training_by_default) {
  const auto device = exact_cudnn();
  if (!on_stand_in()) throw Skip{"a real cuDNN need not round when it may"};
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, 16);
  // A rate of 0 keeps the weights.
  const auto losses = [&](int64_t tf32) {
    device->set_option("tf32", tf32);
    Training trainer(model, data, kAdam, 16, 5, *device);
    const double in_validation = trainer.evaluate(data, {})[0];
    return std::pair(train_epoch(trainer, 16, 0), in_validation);
  };
  const auto nowhere = losses(0), everywhere = losses(1), training = losses(2);
  EXPECT(training.first != nowhere.first && std::abs(training.first - nowhere.first) < 1e-2);
  EXPECT(training.second == nowhere.second && everywhere.second != nowhere.second);
  halving().compare(*device);
}

}  // namespace
}  // namespace tnr::test
