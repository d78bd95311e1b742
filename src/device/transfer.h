// Moves numbers between the host's memory and devices.
#ifndef TNR_DEVICE_TRANSFER_H
#define TNR_DEVICE_TRANSFER_H

#include "device/device.h"

namespace tnr {

// A CPU tensor over memory that the caller owns, and keeps alive while the tensor is in use.
Tensor borrow(const void* data, const Type& type, const Dims& order);

// The tensor itself where it is already there. Keeps the order of the axes in memory.
Tensor to_device(const Tensor& tensor, Device& device);

// Copies between tensors of one shape, whatever their types, strides and devices.
void assign(const Tensor& from, const Tensor& to);

// The same call over dense, row-major CPU tensors. They are copies only where they must be.
HostCall on_host_memory(HostCall call);

}  // namespace tnr

#endif
