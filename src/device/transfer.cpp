#include "device/transfer.h"

#include <utility>

#include "device/devices.h"

namespace tnr {
namespace {

// The tensor with each repeated axis cut to one element.
Tensor without_repeats(Tensor tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.strides()[axis] == 0 && tensor.shape()[axis] > 1) tensor = tensor.sliced(axis, 0, 1);
  }
  return tensor;
}

// Both are dense, alike, and one of them is on the CPU.
void move_bytes(const Tensor& from, const Tensor& to) {
  const int64_t bytes = bytes_of(from.type());
  if (&device_of(from) == &cpu_device()) {
    device_of(to).upload(to.data(), from.data(), bytes);
  } else {
    device_of(from).download(to.data(), from.data(), bytes);
  }
}

// The tensor where it is dense host memory, else room for a copy that is.
Tensor host_room_for(const Tensor& tensor) {
  Device& host = cpu_device();
  const bool suits = &device_of(tensor) == &host && tensor.is_dense(row_major(tensor.rank()));
  return suits ? host.dense(tensor) : host.empty(tensor.type());
}

}  // namespace

Tensor borrow(const void* data, const Type& type, const Dims& order) {
  auto storage = std::make_shared<Storage>(cpu_device(), const_cast<void*>(data), bytes_of(type));
  return {type, dense_strides(type.shape, order), std::move(storage)};
}

Tensor to_device(const Tensor& tensor, Device& device) {
  Device& source = device_of(tensor);
  if (&source == &device) return tensor;
  if (&source != &cpu_device() && &device != &cpu_device()) {
    return to_device(to_device(tensor, cpu_device()), device);
  }
  Tensor distinct = without_repeats(tensor);
  const Dims order = distinct.order();
  if (!distinct.is_dense(order)) distinct = source.clone(distinct, order);
  const Tensor moved = device.empty(distinct.type(), order);
  move_bytes(distinct, moved);
  return moved.expanded(tensor.shape());
}

void assign(const Tensor& from, const Tensor& to) {
  Device& device = device_of(to);
  const bool crosses_host = (&device_of(from) == &cpu_device()) != (&device == &cpu_device());
  if (crosses_host && from.dtype() == to.dtype() && from.is_dense(to.order()) &&
      to.is_dense(to.order())) {
    move_bytes(from, to);
  } else {
    device.copy(to_device(from, device), to);
  }
}

HostCall on_host_memory(HostCall call) {
  return [call = std::move(call)](const Tensors& inputs, const Tensors& outputs) {
    Tensors read, written;
    for (const Tensor& input : inputs) {
      if (read.emplace_back(host_room_for(input)).storage() != input.storage())
        assign(input, read.back());
    }
    for (const Tensor& output : outputs) written.push_back(host_room_for(output));
    call(read, written);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (written[i].storage() != outputs[i].storage()) assign(written[i], outputs[i]);
    }
  };
}

}  // namespace tnr
