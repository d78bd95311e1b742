#include <cudnn.h>

#include <array>

#include "checks/check.h"

namespace checks {
namespace {

// One ReLU unit over two steps: h = relu(2 x + 3 h + 1), from h = 1.
struct Rnn : Gpu {
  explicit Rnn(uint32_t flags = CUDNN_RNN_PADDED_IO_ENABLED) {
    const std::array ones{1, 1, 1};
    const int steps = 2;
    cudnnDropoutDescriptor_t dropout = nullptr;
    ok(cudnnCreate(&handle));
    ok(cudnnSetStream(handle, stream));
    ok(cudnnCreateDropoutDescriptor(&dropout));
    ok(cudnnSetDropoutDescriptor(dropout, handle, 0, nullptr, 0, 0));
    ok(cudnnCreateRNNDescriptor(&layer));
    ok(cudnnSetRNNDescriptor_v8(layer, CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_RELU,
                                CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                                CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_FMA_MATH, 1, 1, 1, 1,
                                dropout, flags));
    ok(cudnnCreateRNNDataDescriptor(&data));
    ok(cudnnSetRNNDataDescriptor(data, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED,
                                 steps, 1, 1, &steps, nullptr));
    ok(cudnnCreateTensorDescriptor(&state));
    ok(cudnnSetTensorNdDescriptor(state, CUDNN_DATA_FLOAT, 3, ones.data(), ones.data()));
    weights = upload(space_with({2, 1, 3, 0}));
  }

  // A weight space with these as w, bias, r and r's bias.
  Floats space_with(const Floats& values) const {
    Floats space(kRoom);
    for (const size_t linear : {0, 1}) {
      void *matrix = nullptr, *bias = nullptr;
      ok(cudnnGetRNNWeightParams(handle, layer, 0, kBytes, work, static_cast<int>(linear), state,
                                 &matrix, state, &bias));
      space.at(static_cast<float*>(matrix) - work) = values[2 * linear];
      space.at(static_cast<float*>(bias) - work) = values[2 * linear + 1];
    }
    return space;
  }

  int forward(cudnnForwardMode_t mode = CUDNN_FWD_MODE_TRAINING) const {
    return cudnnRNNForward(handle, layer, mode, nullptr, data, x, data, y, state, h, nullptr,
                           nullptr, nullptr, nullptr, kBytes, weights, kBytes, work, reserve_bytes,
                           reserve);
  }
  int backward_data() const {
    return cudnnRNNBackwardData_v8(handle, layer, nullptr, data, y, dy, data, dx, state, h, nullptr,
                                   nullptr, nullptr, nullptr, nullptr, nullptr, kBytes, weights,
                                   kBytes, work, reserve_bytes, reserve);
  }
  int backward_weights(cudnnWgradMode_t mode = CUDNN_WGRAD_MODE_ADD) const {
    return cudnnRNNBackwardWeights_v8(handle, layer, mode, nullptr, data, x, state, h, data, y,
                                      kBytes, weights, kBytes, work, reserve_bytes, reserve);
  }

  static constexpr size_t kRoom = 128, kBytes = kRoom * sizeof(float);
  cudnnHandle_t handle = nullptr;
  cudnnRNNDescriptor_t layer = nullptr;
  cudnnRNNDataDescriptor_t data = nullptr;
  cudnnTensorDescriptor_t state = nullptr;
  float *x = upload({1, 2}), *h = upload({1}), *dy = upload({1, 1});
  float *y = allocate(2), *dx = allocate(2), *weights = nullptr;
  float *work = allocate(kRoom), *reserve = allocate(kRoom);
  size_t reserve_bytes = kBytes;
};

// clang-format off
const Check kRecurrentChecks[] = {
  {"a recurrent layer, whose weights' gradients are added", "", [] {
    const Rnn rnn;
    ok(rnn.forward());
    ok(rnn.backward_data());
    ok(rnn.backward_weights());
    expect(rnn.download(rnn.y, 2) == Floats{6, 23} && rnn.download(rnn.dx, 2) == Floats{8, 2});
    expect(rnn.download(rnn.weights, Rnn::kRoom) == rnn.space_with({2 + 6, 1 + 5, 3 + 10, 5}));
  }},
  {"a gradient after inference", "not fresh", [] {
    const Rnn rnn;
    ok(rnn.forward(CUDNN_FWD_MODE_INFERENCE));
    ok(rnn.backward_data());
    expect(rnn.wait() == CUDA_ERROR_LAUNCH_FAILED);
  }},
  {"a reserve space used twice", "not fresh", [] {
    const Rnn rnn;
    ok(rnn.forward());
    ok(rnn.backward_data());
    ok(rnn.backward_data());
    expect(rnn.wait() == CUDA_ERROR_LAUNCH_FAILED);
  }},
  {"the weights' gradients before the data's", "has not come first", [] {
    const Rnn rnn;
    ok(rnn.forward());
    ok(rnn.backward_weights());
    expect(rnn.wait() == CUDA_ERROR_LAUNCH_FAILED);
  }},
  {"a gradient from another state", "differ from the forward", [] {
    Rnn rnn;
    ok(rnn.forward());
    rnn.h = rnn.upload({2});
    ok(rnn.backward_data());
    expect(rnn.wait() == CUDA_ERROR_LAUNCH_FAILED);
  }},
  {"a short reserve space", "reserve space is too small", [] {
    Rnn rnn;
    rnn.reserve_bytes = 16;
    expect(rnn.forward() == CUDNN_STATUS_BAD_PARAM);
  }},
  {"setting the weights' gradients", "only adds", [] {
    expect(Rnn().backward_weights(CUDNN_WGRAD_MODE_SET) == CUDNN_STATUS_NOT_SUPPORTED);
  }},
  {"a batch-major layout without the flag", "PADDED_IO", [] {
    expect(Rnn(CUDNN_RNN_PADDED_IO_DISABLED).forward() == CUDNN_STATUS_BAD_PARAM);
  }},
};
// clang-format on

}  // namespace
}  // namespace checks
