#include "device/self_test.h"

#include <array>
#include <cmath>
#include <thread>

#include "core/error.h"

namespace tnr {
namespace {

using Numbers = std::vector<float>;

// Eighths between -1 and 1: their products and short sums are exact.
Numbers pattern(int64_t count, int64_t step) {
  Numbers numbers(count);
  for (int64_t i = 0; i < count; ++i) numbers[i] = static_cast<float>(i * step % 17 - 8) / 8;
  return numbers;
}

Tensor uploaded(Device& device, const Numbers& numbers, const Shape& shape) {
  Tensor tensor = device.empty({DType::float32, shape});
  device.upload(tensor.data(), numbers.data(), bytes_of(tensor.type()));
  return tensor;
}

Numbers downloaded(const Tensor& tensor) {
  Numbers numbers(tensor.count());
  device_of(tensor).download(numbers.data(), tensor.data(), bytes_of(tensor.type()));
  return numbers;
}

void expect(const Tensor& tensor, const Numbers& expected, const char* job) {
  const Numbers found = downloaded(tensor);
  for (size_t i = 0; i < found.size(); ++i) {
    if (std::abs(found[i] - expected[i]) <= 1e-3F) continue;
    fail(ErrorKind::device,
         {"The GPU gave ", found[i], " for ", job, " where the CPU gives ", expected[i], "."});
  }
}

// a (rows, depth) times b (depth, columns).
Numbers product(const Numbers& a, const Numbers& b, size_t depth) {
  const size_t columns = b.size() / depth;
  Numbers y(a.size() / depth * columns);
  for (size_t i = 0; i < y.size(); ++i) {
    for (size_t k = 0; k < depth; ++k)
      y[i] += a[i / columns * depth + k] * b[k * columns + i % columns];
  }
  return y;
}

constexpr int64_t kImages = 2, kSide = 8, kChannels = 4, kTaps = 3, kFilters = 8;
constexpr int64_t kPlaces = kSide - kTaps + 1;
constexpr int64_t kDepth = kTaps * kTaps * kChannels;

// For each tap of each place, where it lies in the images.
std::vector<int64_t> tap_positions() {
  std::vector<int64_t> taps;
  for (int64_t place = 0; place < kImages * kPlaces * kPlaces; ++place) {
    const int64_t top = place / (kPlaces * kPlaces) * kSide + place / kPlaces % kPlaces;
    for (int64_t row = top; row < top + kTaps; ++row) {
      const int64_t first = (row * kSide + place % kPlaces) * kChannels;
      for (int64_t i = 0; i < kTaps * kChannels; ++i) taps.push_back(first + i);
    }
  }
  return taps;
}

// The three passes, given the images, the weights and the result's gradient.
struct ConvolutionAnswers {
  ConvolutionAnswers(const Numbers& x, const Numbers& w, const Numbers& dy)
      : y(dy.size()), dx(x.size()), dw(w.size()) {
    const std::vector<int64_t> positions = tap_positions();
    for (size_t tap = 0; tap < positions.size(); ++tap) {
      for (size_t filter = 0; filter < kFilters; ++filter) {
        const size_t in_w = tap % kDepth * kFilters + filter;
        const size_t in_y = tap / kDepth * kFilters + filter;
        y[in_y] += x[positions[tap]] * w[in_w];
        dx[positions[tap]] += dy[in_y] * w[in_w];
        dw[in_w] += dy[in_y] * x[positions[tap]];
      }
    }
  }

  Numbers y, dx, dw;
};

}  // namespace

void test_sum(Device& device) {
  const Numbers numbers = pattern(1000, 3);
  const Tensor tensor = uploaded(device, numbers, {1000});
  tnr_peers* peers = device.join_peers(device.new_peers_id(), 0, 1);
  device.queue_sum(peers, tensor.data(), tensor.count(), DType::float32);
  while (!device.poll_peers(peers)) std::this_thread::yield();
  device.leave_peers(peers, false);
  expect(tensor, numbers, "a sum through NCCL");
}

void test_kernel(Device& device) {
  constexpr int64_t kCount = 1000;
  Numbers a = pattern(kCount, 3);
  const Numbers b = pattern(kCount, 5);
  const Tensor left = uploaded(device, a, {kCount});
  const Tensor right = uploaded(device, b, {kCount});
  const Tensor y = device.empty(left.type());
  device.launch(TNR_KERNEL_BINARY, {left, right}, {y}, tnr_function_params{TNR_BINARY_ADD});
  for (int64_t i = 0; i < kCount; ++i) a[i] += b[i];
  expect(y, a, "a sum");
}

void test_matrix_product(Device& device) {
  const Numbers a = pattern(33 * 20, 3);
  const Numbers b = pattern(20 * 9, 7);
  const Tensor left = uploaded(device, a, {33, 20});
  const Tensor right = uploaded(device, b, {20, 9});
  const Tensor y = device.empty({DType::float32, {33, 9}});
  device.launch(TNR_KERNEL_MATMUL, {left, right}, {y});
  expect(y, product(a, b, 20), "a matrix product");
}

void test_convolution(Device& device) {
  const Numbers images = pattern(kImages * kSide * kSide * kChannels, 3);
  const Numbers weights = pattern(kDepth * kFilters, 7);
  const Tensor x = uploaded(device, images, {kImages, kSide, kSide, kChannels});
  const Tensor w = uploaded(device, weights, {kTaps, kTaps, kChannels, kFilters});
  const Tensor y = device.empty({DType::float32, {kImages, kPlaces, kPlaces, kFilters}});
  const Numbers gradient = pattern(y.count(), 5);
  const ConvolutionAnswers answers(images, weights, gradient);
  const tnr_window_params window{
      2, TNR_ACTIVATION_NONE, 1, {kTaps, kTaps, 1}, {1, 1, 1}, {1, 1, 1}, {}, 0, 0};
  if (device.option("cudnn") == 0) {
    const Tensor taps =
        device.empty({DType::float32, {kImages, kPlaces, kPlaces, kTaps * kTaps, kChannels}});
    device.launch(TNR_KERNEL_UNFOLD, {x}, {taps}, window);
    const auto matrix = [&](const Tensor& tensor, int64_t columns) {
      return device.reshape(tensor, {tensor.count() / columns, columns});
    };
    const std::array operands{matrix(taps, kDepth), matrix(w, kFilters), matrix(y, kFilters)};
    device.launch(TNR_KERNEL_MATMUL, {operands[0], operands[1]}, {operands[2]});
    return expect(y, answers.y, "a convolution");
  }
  // Launched without asking first, so that a refusal is an error that gives cuDNN's reason.
  device.launch(TNR_KERNEL_CONV, {x, w}, {y}, window);
  expect(y, answers.y, "a convolution");
  const Tensor dy = uploaded(device, gradient, y.shape());
  const Tensor dx = device.empty(x.type());
  device.launch(TNR_KERNEL_CONV_INPUT_GRAD, {dy, w}, {dx}, window);
  expect(dx, answers.dx, "a convolution's gradient for its input");
  const Tensor dw = device.empty(w.type());
  device.launch(TNR_KERNEL_CONV_WEIGHT_GRAD, {x, dy}, {dw}, window);
  expect(dw, answers.dw, "a convolution's gradient for its weights");
}

bool replay_agrees(Device& device) {
  // Each round adds a product to a total, so a replay that is lost, stale or doubled shows.
  const Numbers numbers = pattern(16 * 16, 3);
  const Tensor a = uploaded(device, numbers, {16, 16});
  const Tensor square = device.empty(a.type());
  const Tensor total = device.empty(a.type());
  const std::array multiplied{a.view(), a.view(), square.view()};
  const std::array added{total.view(), square.view(), total.view()};
  const tnr_function_params add{TNR_BINARY_ADD};
  const std::vector<tnr_call> calls{
      {TNR_KERNEL_MATMUL, 2, 1, multiplied.data(), &multiplied[2], nullptr},
      {TNR_KERNEL_BINARY, 2, 1, added.data(), &added[2], &add}};
  const auto two_rounds = [&](const auto& round) {
    const Numbers other = pattern(a.count(), 5);
    device.upload(total.data(), other.data(), bytes_of(a.type()));
    for (const Numbers* input : {&numbers, &other}) {
      device.upload(a.data(), input->data(), bytes_of(a.type()));
      round();
    }
    return downloaded(total);
  };
  const Numbers plain = two_rounds([&] {
    for (const tnr_call& call : calls) device.run(call);
  });
  const Device::Graph graph = device.capture(calls);
  return graph && two_rounds([&] { device.replay(graph); }) == plain;
}

}  // namespace tnr
