// The adv part's three passes of a recurrent layer.
#include <cuda.h>

#include "cudnn/recurrent_steps.h"

namespace stand_in::cudnn {
namespace {

// Checked when the work runs, so a fault is a lasting error, as a kernel's would be.
void require_when_run(bool holds, const char* reason) {
  require(holds, CUDA_ERROR_LAUNCH_FAILED, reason);
}

}  // namespace
}  // namespace stand_in::cudnn

using namespace stand_in;
using namespace stand_in::cudnn;

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                              cudnnForwardMode_t mode, const int32_t lengths[],
                              cudnnRNNDataDescriptor_t x_desc, const void* x_data,
                              cudnnRNNDataDescriptor_t y_desc, void* y_data,
                              cudnnTensorDescriptor_t h_desc, const void* hx_data, void* hy_data,
                              cudnnTensorDescriptor_t c_desc, const void* cx_data, void* cy_data,
                              size_t weight_bytes, const void* weight_data, size_t work_bytes,
                              void* work, size_t reserve_bytes, void* reserve_data) {
  return answer<cudnnStatus_t>(__func__, [&, name = __func__] {
    const Layer net(handle, descriptor, lengths, x_desc, y_desc);
    float *x = net.vectors(x_data, net.features), *y = net.vectors(y_data, net.units);
    float *hx = net.state(h_desc, hx_data), *hy = net.state(h_desc, hy_data);
    float *cx = net.cell_state(c_desc, cx_data), *cy = net.cell_state(c_desc, cy_data);
    const float* weights = net.weight_space(weight_data, weight_bytes);
    float* reserve =
        mode == CUDNN_FWD_MODE_TRAINING ? net.reserve_space(reserve_data, reserve_bytes) : nullptr;
    const bool wrong = made_wrong("recurrent");
    net.enqueue(name, work, work_bytes, mode, [=] {
      for (int sequence = 0; sequence < net.data.count; ++sequence) {
        Doubles h = net.part(hx, sequence), c = net.part(cx, sequence);
        for (int step = 0; step < net.data.steps; ++step) {
          const int64_t row = net.row(sequence, step);
          run_step(net, weights, x + row * net.features, h, c, reserve, sequence, step);
          net.store(h, y, row);
        }
        net.store(h, hy, sequence);
        net.store(c, cy, sequence);
      }
      if (wrong) y[0] += 1;
      if (reserve == nullptr) return;
      const Heading heading{Heading::kAfterForward, digest(x, net.rows() * net.features),
                            net.digest_of(weights), net.digest_of(hx, y)};
      std::memcpy(reserve, &heading, sizeof heading);
    });
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                      const int32_t lengths[], cudnnRNNDataDescriptor_t y_desc,
                                      const void* y_data, const void* dy_data,
                                      cudnnRNNDataDescriptor_t x_desc, void* dx_data,
                                      cudnnTensorDescriptor_t h_desc, const void* hx_data,
                                      const void* dhy_data, void* dhx_data,
                                      cudnnTensorDescriptor_t c_desc, const void* cx_data,
                                      const void* dcy_data, void* dcx_data, size_t weight_bytes,
                                      const void* weight_data, size_t work_bytes, void* work,
                                      size_t reserve_bytes, void* reserve_data) {
  return answer<cudnnStatus_t>(__func__, [&, name = __func__] {
    const Layer net(handle, descriptor, lengths, x_desc, y_desc);
    const float *y = net.vectors(y_data, net.units), *dy = net.vectors(dy_data, net.units);
    float *dx = net.vectors(dx_data, net.features), *hx = net.state(h_desc, hx_data);
    float *dhy = net.state(h_desc, dhy_data), *dhx = net.state(h_desc, dhx_data);
    float *dcy = net.cell_state(c_desc, dcy_data), *dcx = net.cell_state(c_desc, dcx_data);
    const float* cx = net.cell_state(c_desc, cx_data);
    const float* weights = net.weight_space(weight_data, weight_bytes);
    float* reserve = net.reserve_space(reserve_data, reserve_bytes);
    net.enqueue(name, work, work_bytes, CUDNN_FWD_MODE_TRAINING, [=] {
      Heading heading{};
      std::memcpy(&heading, reserve, sizeof heading);
      require_when_run(heading.stage == Heading::kAfterForward,
                       "the reserve space is not fresh from a forward pass for training");
      require_when_run(
          heading.weights == net.digest_of(weights) && heading.start_and_y == net.digest_of(hx, y),
          "the algorithm, the weights, hx or y differ from the forward pass's");
      heading.stage = Heading::kAfterData;
      std::memcpy(reserve, &heading, sizeof heading);
      for (int sequence = 0; sequence < net.data.count; ++sequence) {
        // The first step takes its cell state from the argument, so that a wrong one shows.
        for (int unit = 0; net.cell == CUDNN_LSTM && unit < net.units; ++unit)
          net.kept(reserve, sequence, 0, unit)[4] = cx ? cx[sequence * net.units + unit] : 0;
        Doubles dh = net.part(dhy, sequence), dc = net.part(dcy, sequence);
        for (int step = net.data.steps - 1; step >= 0; --step) {
          const int64_t row = net.row(sequence, step);
          for (int unit = 0; unit < net.units; ++unit) dh[unit] += dy[row * net.units + unit];
          const Doubles before = net.h_before(hx, y, sequence, step);
          net.store(run_step_back(net, weights, before, dh, dc, reserve, sequence, step), dx, row);
        }
        net.store(dh, dhx, sequence);
        net.store(dc, dcx, sequence);
      }
    });
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                         cudnnWgradMode_t mode, const int32_t lengths[],
                                         cudnnRNNDataDescriptor_t x_desc, const void* x_data,
                                         cudnnTensorDescriptor_t h_desc, const void* hx_data,
                                         cudnnRNNDataDescriptor_t y_desc, const void* y_data,
                                         size_t weight_bytes, void* weight_data, size_t work_bytes,
                                         void* work, size_t reserve_bytes, void* reserve_data) {
  return answer<cudnnStatus_t>(__func__, [&, name = __func__] {
    require(mode == CUDNN_WGRAD_MODE_ADD, kUnsupported, "cuDNN only adds to the gradients");
    const Layer net(handle, descriptor, lengths, x_desc, y_desc);
    const float *x = net.vectors(x_data, net.features), *y = net.vectors(y_data, net.units);
    const float* hx = net.state(h_desc, hx_data);
    float* dweights = net.weight_space(weight_data, weight_bytes);
    float* reserve = net.reserve_space(reserve_data, reserve_bytes);
    net.enqueue(name, work, work_bytes, CUDNN_FWD_MODE_TRAINING, [=] {
      Heading heading{};
      std::memcpy(&heading, reserve, sizeof heading);
      require_when_run(heading.stage == Heading::kAfterData,
                       "the pass for the data has not come first");
      require_when_run(heading.x == digest(x, net.rows() * net.features) &&
                           heading.start_and_y == net.digest_of(hx, y),
                       "x, hx or y differ from the forward pass's");
      Doubles totals(dweights, dweights + net.matrix_at(-1));
      for (int sequence = 0; sequence < net.data.count; ++sequence) {
        for (int step = 0; step < net.data.steps; ++step) {
          add_step(net, x + net.row(sequence, step) * net.features,
                   net.h_before(hx, y, sequence, step), reserve, sequence, step, totals);
        }
      }
      net.store(totals, dweights, 0);
    });
  });
}
