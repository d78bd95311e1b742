// The ops part's pooling.
#include <algorithm>

#include "cudnn/parts.h"

namespace stand_in::cudnn {
namespace {

struct PoolingProblem {
  PoolingProblem(cudnnPoolingDescriptor_t descriptor, cudnnTensorDescriptor_t input,
                 cudnnTensorDescriptor_t output)
      : pooling(described<Pooling>(descriptor)), x(image_of(input)), y(image_of(output)) {
    require(x.rank == pooling.rank + 2 && y.rank == x.rank, kBadParam, "the ranks do not agree");
    Sizes expected{x.sizes[0], x.sizes[1]};
    for (int i = 0; i < pooling.rank; ++i) {
      const int room = x.sizes[i + 2] + 2 * pooling.padding[i] - pooling.window[i];
      require(room >= 0, kBadParam, "the window is larger than the padded input");
      require(pooling.padding[i] < pooling.window[i], kUnsupported, "a window holds only padding");
      expected[i + 2] = 1 + room / pooling.strides[i];
      window[i + 2] = pooling.window[i];
      window_size *= pooling.window[i];
    }
    confirm_with_real_cudnn({x, {}, {}, pooling}, expected);
    require(y.sizes == expected, kBadParam, "the output's sizes do not follow from the input's");
  }

  bool is_max() const {
    return pooling.mode == CUDNN_POOLING_MAX || pooling.mode == CUDNN_POOLING_MAX_DETERMINISTIC;
  }

  double divisor(const std::vector<int64_t>& cells) const {
    const bool counts_padding = pooling.mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    return static_cast<double>(counts_padding ? window_size : cells.size());
  }

  // The offsets, in one plane of x, of the window for one position of y.
  std::vector<int64_t> cells_for(const Sizes& out) const {
    std::vector<int64_t> cells;
    each_position(x.rank, window, [&](Sizes at) {
      for (int i = 0; i < pooling.rank; ++i) {
        at[i + 2] += out[i + 2] * pooling.strides[i] - pooling.padding[i];
      }
      if (const int64_t offset = offset_of(x, at); offset >= 0) cells.push_back(offset);
    });
    return cells;
  }

  // Visits (the offset in y, the offset of the plane in x, the window's cells).
  template <class Visit>
  void each_window(const Visit& visit) const {
    each_position(y.rank, y.sizes, [&](const Sizes& out) {
      const std::vector<int64_t> cells = cells_for(out);
      for (int n = 0; n < x.sizes[0]; ++n) {
        for (int c = 0; c < x.sizes[1]; ++c) {
          visit(plane_of(y, n, c) + offset_of(y, out), plane_of(x, n, c), cells);
        }
      }
    });
  }

  double pooled(const float* plane, const std::vector<int64_t>& cells) const {
    double sum = 0;
    double largest = -HUGE_VAL;
    for (int64_t cell : cells) {
      const float value = plane[cell];
      sum += value;
      if (value > largest || (std::isnan(value) && pooling.nan == CUDNN_PROPAGATE_NAN))
        largest = value;
    }
    return is_max() ? largest : sum / divisor(cells);
  }

  // A maximum's gradient goes to the first cell that equals the output.
  std::vector<double> gradient(const float* input, const float* output, const float* dy) const {
    std::vector<double> dx(span_of(x));
    each_window([&](int64_t out, int64_t plane, const std::vector<int64_t>& cells) {
      if (!is_max()) {
        for (int64_t cell : cells) dx[plane + cell] += dy[out] / divisor(cells);
        return;
      }
      const auto chosen = std::find_if(cells.begin(), cells.end(), [&](int64_t cell) {
        const float value = input[plane + cell];
        return value == output[out] || (std::isnan(value) && std::isnan(output[out]));
      });
      if (chosen != cells.end()) dx[plane + *chosen] += dy[out];
    });
    return dx;
  }

  Pooling pooling;
  Tensor x, y;
  Sizes window{};
  size_t window_size = 1;
};

bool same_layout(const Tensor& a, const Tensor& b) {
  return a.sizes == b.sizes && a.strides == b.strides;
}

}  // namespace
}  // namespace stand_in::cudnn

using namespace stand_in;
using namespace stand_in::cudnn;

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* descriptor) {
  return create_descriptor<Pooling>(__func__, descriptor);
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t descriptor) {
  return destroy_descriptor<Pooling>(__func__, descriptor);
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t descriptor,
                                          cudnnPoolingMode_t mode, cudnnNanPropagation_t nan,
                                          int rank, const int window[], const int padding[],
                                          const int strides[]) {
  return answer<cudnnStatus_t>(__func__, [&] {
    require(static_cast<unsigned>(mode) <= CUDNN_POOLING_MAX_DETERMINISTIC &&
                static_cast<unsigned>(nan) <= CUDNN_PROPAGATE_NAN,
            kBadParam, "unknown mode");
    require(rank == 2 || rank == 3, kUnsupported, "pooling is over 2 or 3 dimensions");
    const Pooling pooling{rank,
                          sizes_from(window, rank, 1, "a window's size is not positive"),
                          sizes_from(padding, rank, 0, "padding is negative"),
                          sizes_from(strides, rank, 1, "a stride is not positive"),
                          mode,
                          nan};
    confirm_with_real_cudnn({{}, {}, {}, pooling});
    Descriptors<Pooling>::all().at(descriptor) = pooling;
  });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t descriptor,
                                  const void* alpha, cudnnTensorDescriptor_t x_desc,
                                  const void* x_data, const void* beta,
                                  cudnnTensorDescriptor_t y_desc, void* y_data) {
  return answer<cudnnStatus_t>(__func__, [&, name = __func__] {
    const Connection& connection = connection_of(handle);
    const PoolingProblem problem(descriptor, x_desc, y_desc);
    const float* x = operand(connection, problem.x, x_data);
    float* y = operand(connection, problem.y, y_data);
    const Blend store(connection, alpha, beta);
    connection.enqueue(name, [=] {
      problem.each_window([&](int64_t out, int64_t plane, const std::vector<int64_t>& cells) {
        store(y[out], problem.pooled(x + plane, cells));
      });
    });
  });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t descriptor,
                                   const void* alpha, cudnnTensorDescriptor_t y_desc,
                                   const void* y_data, cudnnTensorDescriptor_t dy_desc,
                                   const void* dy_data, cudnnTensorDescriptor_t x_desc,
                                   const void* x_data, const void* beta,
                                   cudnnTensorDescriptor_t dx_desc, void* dx_data) {
  return answer<cudnnStatus_t>(__func__, [&, name = __func__] {
    const Connection& connection = connection_of(handle);
    const PoolingProblem problem(descriptor, dx_desc, dy_desc);
    // Average pooling may be given null for x, y and their descriptors.
    const auto forward = [&](cudnnTensorDescriptor_t given, const Tensor& like, const void* data) {
      if (given != nullptr || problem.is_max()) {
        require(same_layout(tensor_of(given), like), kBadParam,
                "a tensor and its gradient differ in layout");
      }
      return data != nullptr || problem.is_max() ? operand(connection, like, data) : nullptr;
    };
    const float* x = forward(x_desc, problem.x, x_data);
    const float* y = forward(y_desc, problem.y, y_data);
    const float* dy = operand(connection, problem.y, dy_data);
    float* dx = operand(connection, problem.x, dx_data);
    const Blend store(connection, alpha, beta);
    connection.enqueue(name, [=] { store(dx, problem.gradient(x, y, dy)); });
  });
}
