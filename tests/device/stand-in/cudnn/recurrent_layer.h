// A recurrent pass's arguments, checked.
#ifndef STAND_IN_CUDNN_RECURRENT_LAYER_H
#define STAND_IN_CUDNN_RECURRENT_LAYER_H

#include <algorithm>
#include <string_view>

#include "cudnn/recurrent.h"

namespace stand_in::cudnn {

using Doubles = std::vector<double>;

// Starts the reserve space, so that a pass can tell which came before it, and on what.
struct Heading {
  enum Stage : uint64_t { kAfterForward = 0x666f7277617264, kAfterData = 0x64617461 } stage;
  uint64_t x, weights, start_and_y;
};

inline uint64_t digest(const float* data, int64_t count) {
  if (data == nullptr) return 0;
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(data), count * sizeof *data});
}

// What the three passes have in common, checked.
struct Layer : Network {
  Layer(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, const int32_t* lengths,
        cudnnRNNDataDescriptor_t x_desc, cudnnRNNDataDescriptor_t y_desc)
      : Network(descriptor), connection(connection_of(handle)), data(sequences(x_desc, features)) {
    const Sequences& y = sequences(y_desc, units);
    require(y.layout == data.layout && y.steps == data.steps && y.count == data.count, kBadParam,
            "the sequences of x and y differ");
    require(lengths == nullptr, kUnsupported, "lengths on the device are not modelled");
    refuse_if_asked(algorithm);
    if (algorithm == CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H) {
      require(units <= (gates() > 1 ? 128 : 256), kUnsupported,
              "the persistent algorithm has no gradient for so many units");
      require(data.layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, kUnsupported,
              "the persistent algorithm is modelled only with the steps first");
    }
    rounds = math != CUDNN_FMA_MATH && connection.has_tf32();
  }

  float* floats(const void* at, size_t bytes) const {
    connection.check_operand(at, static_cast<int64_t>(bytes), 16);
    return static_cast<float*>(const_cast<void*>(at));
  }
  int64_t rows() const { return int64_t{data.count} * data.steps; }
  float* vectors(const void* at, int width) const {
    return floats(at, sizeof(float) * rows() * width);
  }
  // Null stands for zeros, or for a result that is not wanted.
  float* state(cudnnTensorDescriptor_t descriptor, const void* at) const {
    const Tensor& tensor = tensor_of(descriptor);
    require(tensor.sizes == Sizes{1, data.count, units} && is_packed(tensor, CUDNN_TENSOR_NCHW),
            kBadParam, "a state must be packed, and layers x batch x units");
    return at == nullptr ? nullptr : floats(at, sizeof(float) * data.count * units);
  }
  float* cell_state(cudnnTensorDescriptor_t descriptor, const void* at) const {
    if (cell == CUDNN_LSTM) return state(descriptor, at);
    require(descriptor == nullptr && at == nullptr, kBadParam, "only an LSTM has a cell state");
    return nullptr;
  }
  float* space(const void* at, size_t bytes, size_t needed, const char* reason) const {
    require(bytes >= needed, kBadParam, reason);
    return floats(at, bytes);
  }
  float* weight_space(const void* at, size_t bytes) const {
    return space(at, bytes, weight_bytes(), "the weight space is too small");
  }
  float* reserve_space(const void* at, size_t bytes) const {
    return space(at, bytes, reserve_bytes(data), "the reserve space is too small");
  }

  // The work space is left as NaN, so that nothing else can live there.
  void enqueue(const char* name, void* work, size_t bytes, cudnnForwardMode_t mode,
               const std::function<void()>& pass) const {
    space(work, bytes, work_bytes(data, mode), "the workspace is too small");
    connection.enqueue(name, [=] {
      std::memset(work, 0xff, bytes);
      pass();
    });
  }

  int64_t row(int sequence, int step) const {
    return data.layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED
               ? int64_t{sequence} * data.steps + step
               : int64_t{step} * data.count + sequence;
  }
  float* kept(float* reserve, int sequence, int step, int unit) const {
    const int64_t place = (int64_t{step} * units + unit) * data.count + sequence;
    return reserve + kHeadingBytes / sizeof(float) + place * (gates() + 1);
  }
  Doubles part(const float* state, int sequence) const {
    if (state == nullptr) return Doubles(units);
    return {state + int64_t{sequence} * units, state + int64_t{sequence + 1} * units};
  }
  void store(const Doubles& values, float* rows, int64_t row) const {
    if (rows != nullptr) std::copy(values.begin(), values.end(), rows + row * values.size());
  }
  Doubles h_before(const float* hx, const float* y, int sequence, int step) const {
    return step == 0 ? part(hx, sequence) : part(y + row(sequence, step - 1) * units, 0);
  }
  double times(double a, double b) const {
    if (!rounds) return a * b;
    return double{rounded_to_tf32(static_cast<float>(a))} * rounded_to_tf32(static_cast<float>(b));
  }
  // The gradient of a linear layer's result, once the pass for the data has kept them.
  double slope(const float* slopes, int linear) const {
    return cell == CUDNN_GRU && linear == 5 ? slopes[3] : slopes[linear % gates()];
  }
  uint64_t digest_of(const float* hx, const float* y) const {
    return 3 * digest(hx, int64_t{data.count} * units) + digest(y, rows() * units);
  }
  // Each algorithm has a reserve space of its own kind.
  uint64_t digest_of(const float* weights) const {
    return digest(weights, matrix_at(-1)) + algorithm;
  }

  Connection connection;
  Sequences data;
  bool rounds = false;
};

}  // namespace stand_in::cudnn

#endif
