#include "graph/declined_call.h"

#include <algorithm>

#include "core/calls.h"
#include "core/error.h"
#include "ops/apply.h"
#include "ops/registry.h"

namespace tnr {
namespace {

// Null for a kernel that a device does not come to decline.
const char* operator_behind(int32_t kernel) {
  switch (kernel) {
    case TNR_KERNEL_CONV:
      return "conv";
    case TNR_KERNEL_CONV_INPUT_GRAD:
      return "conv_input_grad";
    case TNR_KERNEL_CONV_WEIGHT_GRAD:
      return "conv_weight_grad";
    case TNR_KERNEL_RECURRENT:
      return "recurrent";
    case TNR_KERNEL_RECURRENT_GRAD:
      return "recurrent_grad";
    default:
      return nullptr;
  }
}

Attrs convolution_attrs(const tnr_call& call, const tnr_view& x, const tnr_view& y) {
  const auto& params = params_of<tnr_window_params>(call);
  Dims size, stride, dilation, before, after, space;
  for (int axis = 0; axis < params.rank; ++axis) {
    size.push_back(params.size[axis]);
    stride.push_back(params.stride[axis]);
    dilation.push_back(params.dilation[axis]);
    before.push_back(params.padding[axis]);
    space.push_back(x.shape[axis + 1]);
    const int64_t last = (y.shape[axis + 1] - 1) * stride[axis] + (size[axis] - 1) * dilation[axis];
    after.push_back(std::max<int64_t>(last + 1 - before[axis] - space[axis], 0));
  }
  Attrs attrs{{"size", size},   {"stride", stride}, {"dilation", dilation},   {"before", before},
              {"after", after}, {"space", space},   {"groups", params.groups}};
  if (params.activation == TNR_ACTIVATION_RELU) attrs.emplace_back("relu", true);
  return attrs;
}

Attrs attrs_behind(const tnr_call& call) {
  switch (call.kernel) {
    case TNR_KERNEL_CONV:
      return convolution_attrs(call, call.inputs[0], call.outputs[0]);
    case TNR_KERNEL_CONV_INPUT_GRAD:
      return convolution_attrs(call, call.outputs[0], call.inputs[0]);
    case TNR_KERNEL_CONV_WEIGHT_GRAD:
      return convolution_attrs(call, call.inputs[0], call.inputs[1]);
    default:
      const std::array cells{"lstm", "gru", "tanh", "relu"};
      return {{"cell", std::string(cells.at(params_of<tnr_recurrent_params>(call).cell))}};
  }
}

// The operands of these kernels are dense in order.
Tensor tensor_over(Device& device, const tnr_view& view) {
  Type type{static_cast<DType>(view.dtype), {}};
  for (int axis = 0; axis < view.rank; ++axis) type.shape.push_back(view.shape[axis]);
  return {type, dense_strides(type.shape, row_major(view.rank)),
          std::make_shared<Storage>(device, view.data, bytes_of(type))};
}

int64_t current_stream(Device& device) {
  try {
    return device.option("stream");
  } catch (const Error&) {
    return 0;  // a back end with one stream
  }
}

void decompose_call(Device& device, const tnr_call& call) {
  Values inputs;
  for (int i = 0; i < call.input_count; ++i)
    inputs.emplace_back(tensor_over(device, call.inputs[i]));
  const Op& op = op_named(operator_behind(call.kernel));
  const Attrs attrs = attrs_behind(call);
  const Values results = op.decompose({op, inputs, attrs});
  for (int i = 0; i < call.output_count; ++i)
    device.copy(results[i].tensor(), tensor_over(device, call.outputs[i]));
}

}  // namespace

void run_or_decompose(Device& device, const tnr_call& call) {
  try {
    device.run(call);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device || operator_behind(call.kernel) == nullptr ||
        device.accepts(call))
      throw;
    // A decomposition allocates, which only the main stream may do.
    const int64_t stream = current_stream(device);
    if (stream != 0) device.set_option("stream", 0);
    decompose_call(device, call);
    if (stream != 0) device.set_option("stream", stream);
  }
}

}  // namespace tnr
