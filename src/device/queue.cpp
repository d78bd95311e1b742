#include "device/queue.h"

#include "core/error.h"
#include "device/device.h"

namespace tnr {
namespace {

class CallViews {
 public:
  CallViews(tnr_kernel kernel, Operands inputs, Operands outputs, const Params& params)
      : call_{kernel,
              static_cast<int32_t>(inputs.size()),
              static_cast<int32_t>(outputs.size()),
              views_.data(),
              views_.data() + inputs.size(),
              params.data()} {
    size_t next = 0;
    for (const Operands& operands : {inputs, outputs}) {
      for (const Tensor& operand : operands) {
        views_.at(next++) = operand.view();
        has_empty_operand_ = has_empty_operand_ || operand.count() == 0;
      }
    }
  }

  const tnr_call& call() const { return call_; }
  bool has_empty_operand() const { return has_empty_operand_; }

 private:
  static constexpr size_t kMostOperands = 16;
  std::array<tnr_view, kMostOperands> views_;
  tnr_call call_;
  bool has_empty_operand_ = false;
};

}  // namespace

Tensor Queue::empty(const Type& type, const Dims& order) {
  auto storage = std::make_shared<Storage>(*this, bytes_of(type));
  return {type, dense_strides(type.shape, order), std::move(storage)};
}

void Queue::launch(tnr_kernel kernel, Operands inputs, Operands outputs, const Params& params) {
  const CallViews views(kernel, inputs, outputs, params);
  if (!views.has_empty_operand()) submit(views.call(), inputs, outputs, params);
}

bool Queue::try_launch(tnr_kernel kernel, Operands inputs, Operands outputs, const Params& params) {
  const CallViews views(kernel, inputs, outputs, params);
  if (views.has_empty_operand() || !device().accepts(views.call())) return false;
  try {
    submit(views.call(), inputs, outputs, params);
  } catch (const Error& error) {
    // A library may refuse a call only once it is asked to run it.
    if (error.kind() != ErrorKind::device || device().accepts(views.call())) throw;
    return false;
  }
  return true;
}

void Queue::fill(const Tensor& tensor, double value) {
  launch(TNR_KERNEL_FILL, {}, {tensor}, tnr_fill_params{value});
}

Tensor Queue::full(const Type& type, double value) {
  Tensor tensor = empty(type);
  fill(tensor, value);
  return tensor;
}

Tensor Queue::clone(const Tensor& tensor, const Dims& order) {
  Tensor result = empty(tensor.type(), order);
  copy(tensor, result);
  return result;
}

Tensor Queue::dense(const Tensor& tensor) {
  const Dims order = row_major(tensor.rank());
  if (!tensor.is_dense(order)) return clone(tensor, order);
  // Axes of extent 1 may have any stride; kernels get the plain ones.
  return {tensor.type(), dense_strides(tensor.shape(), order), tensor.storage(),
          tensor.byte_offset()};
}

Tensor Queue::reshape(const Tensor& tensor, const Shape& shape) {
  if (std::optional<Tensor> view = tensor.reshaped(shape)) return *view;
  return *dense(tensor).reshaped(shape);
}

}  // namespace tnr
