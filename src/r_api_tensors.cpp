// The table's entries for tensors and operators.
#include <algorithm>

#include "device/devices.h"
#include "device/transfer.h"
#include "ops/apply.h"
#include "ops/c_values.h"
#include "ops/custom.h"
#include "ops/registry.h"
#include "r_api.h"
#include "r_values.h"

namespace tnr::r {
namespace {

Tensor tensor_from_host(const Type& type, const void* data) {
  if (std::any_of(type.shape.begin(), type.shape.end(), counts_observations)) {
    fail(ErrorKind::shape, {"A tensor of shape ", describe(type.shape),
                            " cannot be made before the number of observations is known.\n",
                            "Give that axis the extent 1: operators repeat it."});
  }
  const Dims order = column_major(type.shape.size());
  Tensor tensor = cpu_device().empty(type, order);
  if (data == nullptr) {
    cpu_device().fill(tensor, 0);
  } else if (type.dtype == DType::boolean) {
    const auto* bytes = static_cast<const uint8_t*>(data);
    std::transform(bytes, bytes + tensor.count(), static_cast<uint8_t*>(tensor.data()),
                   [](uint8_t byte) { return byte != 0; });
  } else {
    assign(borrow(data, type, order), tensor);
  }
  return tensor;
}

tnr_status new_tensor(const tnr_type* type, const void* data, const char* device,
                      tnr_tensor** tensor, tnr_message* message) {
  return api_entry(message, [&] {
    not_null(tensor, "tensor");
    const Tensor made = tensor_from_host(type_from_c(*not_null(type, "type")), data);
    *tensor = new tnr_tensor{device == nullptr ? Value::literal(made)
                                               : Value(to_device(made, device_named(device)))};
  });
}

tnr_status share_tensor(const tnr_tensor* tensor, tnr_tensor** shared, tnr_message* message) {
  return api_entry(message, [&] {
    not_null(shared, "shared");
    *shared = new tnr_tensor(*not_null(tensor, "tensor"));
  });
}

void release_tensor(tnr_tensor* tensor) { delete tensor; }

void tensor_type(const tnr_tensor* tensor, tnr_type* type) {
  *type = type_to_c(tensor->value.type());
}

const char* tensor_device(const tnr_tensor* tensor) {
  Queue* queue = tensor->value.node().queue;
  // A member of a fit may have a CPU device of its own, which does not last.
  for (const Device* device : open_devices()) {
    if (queue != nullptr && device == &queue->device()) return device->name().c_str();
  }
  return "cpu";
}

tnr_status read_tensor(const tnr_tensor* tensor, int32_t dtype, void* data, int64_t count,
                       tnr_message* message) {
  return api_entry(message, [&] {
    const Value& value = untracked(not_null(tensor, "tensor")->value);
    const Tensor& source = value.tensor();
    if (!value.has_data() || &queue_of(source) != &device_of(source)) {
      fail(ErrorKind::argument,
           {"A tensor has no numbers while a network or a compiled function is being built.\n",
            "Compute with operators, or read the numbers in an operator's `kernel`."});
    }
    if (count != source.count()) {
      fail(ErrorKind::shape,
           {"The tensor has ", source.count(), " elements, but there is room for ", count, "."});
    }
    const Type type{dtype_from_c(dtype), source.shape()};
    if (count > 0)
      assign(source, borrow(not_null(data, "data"), type, column_major(source.rank())));
  });
}

tnr_status apply(const char* name, const tnr_tensor* const* inputs, int32_t input_count,
                 const tnr_attr* attrs, int32_t attr_count, tnr_tensor** outputs,
                 int32_t output_count, tnr_message* message) {
  return api_entry(message, [&] {
    const Op& op = op_named(not_null(name, "name"));
    Values values;
    for (int32_t i = 0; i < input_count; ++i) {
      values.push_back(not_null(not_null(inputs, "inputs")[i], "inputs")->value);
    }
    Attrs settings;
    for (int32_t i = 0; i < attr_count; ++i) {
      settings = with(settings, attr_from_c(op, not_null(attrs, "attrs")[i]));
    }
    const Values results = apply_all(op, values, settings);
    if (output_count < 1 || static_cast<size_t>(output_count) > results.size()) {
      fail(ErrorKind::argument, {"`output_count` is ", output_count, ", but for the operator `",
                                 name, "` it can be from 1 to ", results.size(), "."});
    }
    not_null(outputs, "outputs");
    std::vector<std::unique_ptr<tnr_tensor>> made;
    made.reserve(output_count);
    for (int32_t i = 0; i < output_count; ++i) {
      made.push_back(std::make_unique<tnr_tensor>(tnr_tensor{results[i]}));
    }
    for (int32_t i = 0; i < output_count; ++i) outputs[i] = made[i].release();
  });
}

tnr_status register_operator(const tnr_operator* op, tnr_message* message) {
  return api_entry(message, [&] { register_custom_op(op); });
}

tnr_status unregister_operator(const char* name, tnr_message* message) {
  return api_entry(message, [&] { unregister_custom_op(not_null(name, "name")); });
}

}  // namespace

void add_tensor_entries(tnr_api& api) {
  api.new_tensor = new_tensor;
  api.share_tensor = share_tensor;
  api.release_tensor = release_tensor;
  api.tensor_type = tensor_type;
  api.tensor_device = tensor_device;
  api.read_tensor = read_tensor;
  api.apply = apply;
  api.register_operator = register_operator;
  api.unregister_operator = unregister_operator;
}

}  // namespace tnr::r
