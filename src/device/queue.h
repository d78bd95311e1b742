#ifndef TNR_DEVICE_QUEUE_H
#define TNR_DEVICE_QUEUE_H

#include <tnr/backend.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <initializer_list>

#include "core/tensor.h"

namespace tnr {

class Device;

using Operands = std::initializer_list<std::reference_wrapper<const Tensor>>;

// A kernel's parameter struct, held by value.
class Params {
 public:
  Params() = default;
  template <class Struct>
  Params(const Struct& params) {
    static_assert(sizeof params <= sizeof bytes_);
    std::memcpy(bytes_.data(), &params, sizeof params);
  }
  const void* data() const { return bytes_.data(); }

 private:
  alignas(double) std::array<unsigned char, sizeof(tnr_window_params)> bytes_{};
};

// Work that the host does between kernels. Its tensors are on the queue's device, which may still
// be computing them: on_host_memory() in device/transfer.h serves code that wants plain memory.
using HostCall = std::function<void(const Tensors& inputs, const Tensors& outputs)>;

// Where operators send their kernels. A device runs them now; a recorder keeps them for replay.
// A tensor belongs to the queue that allocated it.
class Queue : public Allocator {
 public:
  virtual Device& device() = 0;

  Tensor empty(const Type& type, const Dims& order);
  Tensor empty(const Type& type) { return empty(type, row_major(type.shape.size())); }

  // Runs a primitive kernel. Nothing happens where an operand has no elements.
  void launch(tnr_kernel kernel, Operands inputs, Operands outputs, const Params& params = {});
  // Runs a fused kernel, or says that the device declines it.
  [[nodiscard]] bool try_launch(tnr_kernel kernel, Operands inputs, Operands outputs,
                                const Params& params = {});

  // Runs a host call, even where an operand has no elements. In a program such calls all happen,
  // in their order, on the thread that runs it. A tensor that is changed in place is in both lists.
  virtual void call_host(const Tensors& inputs, const Tensors& outputs, const HostCall& call) {
    call(inputs, outputs);
  }

  void copy(const Tensor& from, const Tensor& to) { launch(TNR_KERNEL_COPY, {from}, {to}); }
  void fill(const Tensor& tensor, double value);
  Tensor full(const Type& type, double value);
  Tensor clone(const Tensor& tensor, const Dims& order);
  // These copy only where the tensor's strides demand it.
  Tensor dense(const Tensor& tensor);
  Tensor reshape(const Tensor& tensor, const Shape& shape);

 protected:
  virtual void submit(const tnr_call& call, Operands inputs, Operands outputs,
                      const Params& params) = 0;
};

inline Queue& queue_of(const Tensor& tensor) {
  return static_cast<Queue&>(tensor.storage()->allocator());
}

inline Device& device_of(const Tensor& tensor) { return queue_of(tensor).device(); }

}  // namespace tnr

#endif
