// The ops part's spatial batch normalisation.
#include "cudnn/parts.h"

namespace stand_in::cudnn {
namespace {

struct Statistics {
  double mean, variance, inverse_deviation;
};

struct NormProblem {
  NormProblem(cudnnBatchNormMode_t mode, cudnnTensorDescriptor_t input,
              cudnnTensorDescriptor_t parameters, double epsilon_given)
      : x(image_of(input)), per_channel(image_of(parameters)), epsilon(epsilon_given) {
    require(mode == CUDNN_BATCHNORM_SPATIAL, kUnsupported, "only the spatial mode is modelled");
    require(epsilon >= CUDNN_BN_MIN_EPSILON, kBadParam, "epsilon is too small");
    require(per_channel.rank == x.rank && per_channel.sizes[1] == channels() &&
                span_of(per_channel) == channels(),
            kBadParam, "the parameters must be 1 x C x 1 x 1, with the input's rank");
  }

  int channels() const { return x.sizes[1]; }
  double count() const { return static_cast<double>(span_of(x)) / channels(); }

  float* like_input(const Connection& connection, cudnnTensorDescriptor_t descriptor,
                    const void* data) const {
    const Tensor& other = image_of(descriptor);
    require(other.sizes == x.sizes, kBadParam, "the tensors' sizes differ");
    require(other.strides == x.strides, kUnsupported, "the tensors' layouts differ");
    return operand(connection, x, data);
  }

  std::array<float*, 2> both_or_neither(const Connection& connection, const void* a,
                                        const void* b) const {
    require((a == nullptr) == (b == nullptr), kBadParam,
            "only one of a mean and a variance is null");
    if (a == nullptr) return {};
    return {operand(connection, per_channel, a), operand(connection, per_channel, b)};
  }

  template <class Visit>
  void each_in_channel(int channel, const Visit& visit) const {
    for (int n = 0; n < x.sizes[0]; ++n) {
      each_position(x.rank, x.sizes,
                    [&](const Sizes& at) { visit(plane_of(x, n, channel) + offset_of(x, at)); });
    }
  }

  Statistics statistics(const float* data, int channel) const {
    double sum = 0;
    each_in_channel(channel, [&](int64_t i) { sum += data[i]; });
    const double mean = sum / count();
    double squares = 0;
    each_in_channel(channel, [&](int64_t i) { squares += (data[i] - mean) * (data[i] - mean); });
    return {mean, squares / count(), 1 / std::sqrt(squares / count() + epsilon)};
  }

  Tensor x, per_channel;
  double epsilon;
};

void move_towards(float& running, double value, double factor) {
  running = static_cast<float>(running * (1 - factor) + value * factor);
}

}  // namespace
}  // namespace stand_in::cudnn

using namespace stand_in;
using namespace stand_in::cudnn;

cudnnStatus_t cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t x_desc, const void* x_data, cudnnTensorDescriptor_t y_desc,
    void* y_data, cudnnTensorDescriptor_t parameters, const void* scale_data, const void* bias_data,
    double factor, void* running_mean, void* running_variance, double epsilon, void* saved_mean,
    void* saved_inverse_deviation) {
  return answer<cudnnStatus_t>(__func__, [&, name = __func__] {
    const Connection& connection = connection_of(handle);
    const NormProblem problem(mode, x_desc, parameters, epsilon);
    const float* x = operand(connection, problem.x, x_data);
    float* y = problem.like_input(connection, y_desc, y_data);
    const float* scale = operand(connection, problem.per_channel, scale_data);
    const float* bias = operand(connection, problem.per_channel, bias_data);
    const auto running = problem.both_or_neither(connection, running_mean, running_variance);
    const auto saved = problem.both_or_neither(connection, saved_mean, saved_inverse_deviation);
    const Blend store(connection, alpha, beta);
    connection.enqueue(name, [=] {
      for (int c = 0; c < problem.channels(); ++c) {
        const Statistics s = problem.statistics(x, c);
        problem.each_in_channel(c, [&](int64_t i) {
          store(y[i], bias[c] + scale[c] * (x[i] - s.mean) * s.inverse_deviation);
        });
        if (running[0] != nullptr) {
          move_towards(running[0][c], s.mean, factor);
          move_towards(running[1][c], s.variance * problem.count() / (problem.count() - 1), factor);
        }
        if (saved[0] != nullptr) {
          saved[0][c] = static_cast<float>(s.mean);
          saved[1][c] = static_cast<float>(s.inverse_deviation);
        }
      }
    });
  });
}

cudnnStatus_t cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* data_alpha, const void* data_beta,
    const void* parameter_alpha, const void* parameter_beta, cudnnTensorDescriptor_t x_desc,
    const void* x_data, cudnnTensorDescriptor_t dy_desc, const void* dy_data,
    cudnnTensorDescriptor_t dx_desc, void* dx_data, cudnnTensorDescriptor_t parameters,
    const void* scale_data, void* dscale_data, void* dbias_data, double epsilon,
    const void* saved_mean, const void* saved_inverse_deviation) {
  return answer<cudnnStatus_t>(__func__, [&, name = __func__] {
    const Connection& connection = connection_of(handle);
    const NormProblem problem(mode, x_desc, parameters, epsilon);
    const float* x = operand(connection, problem.x, x_data);
    const float* dy = problem.like_input(connection, dy_desc, dy_data);
    float* dx = problem.like_input(connection, dx_desc, dx_data);
    const float* scale = operand(connection, problem.per_channel, scale_data);
    float* dscale = operand(connection, problem.per_channel, dscale_data);
    float* dbias = operand(connection, problem.per_channel, dbias_data);
    const auto saved = problem.both_or_neither(connection, saved_mean, saved_inverse_deviation);
    const Blend store_data(connection, data_alpha, data_beta);
    const Blend store_parameter(connection, parameter_alpha, parameter_beta);
    connection.enqueue(name, [=] {
      for (int c = 0; c < problem.channels(); ++c) {
        const Statistics s = saved[0] == nullptr ? problem.statistics(x, c)
                                                 : Statistics{saved[0][c], 0, saved[1][c]};
        const auto normalised = [&](int64_t i) { return (x[i] - s.mean) * s.inverse_deviation; };
        double sum = 0;
        double weighted = 0;
        problem.each_in_channel(c, [&](int64_t i) {
          sum += dy[i];
          weighted += dy[i] * normalised(i);
        });
        problem.each_in_channel(c, [&](int64_t i) {
          const double centred = dy[i] - (sum + normalised(i) * weighted) / problem.count();
          store_data(dx[i], scale[c] * s.inverse_deviation * centred);
        });
        store_parameter(dscale[c], weighted);
        store_parameter(dbias[c], sum);
      }
    });
  });
}
