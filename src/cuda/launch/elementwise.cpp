#include "cuda/kernels/elementwise.h"

#include <cstring>

#include "core/data_errors.h"
#include "core/dtype.h"
#include "core/random.h"
#include "cuda/launch/catalogue.h"
#include "cuda/launch/families.h"
#include "cuda/launch/walk.h"
#include "cuda/launchers.h"

namespace tnr::cuda {
namespace own {
namespace {

template <int kOperands>
void launch_map(Context& context, const tnr_call& call, Kernel kernel, int dtype, int function) {
  const auto operand = [&](int i) {
    return i > 0 && i < kOperands ? &call.inputs[i - 1] : call.outputs;
  };
  const Walk walk({operand(0), operand(1), operand(2), operand(3)});
  MapArguments<kOperands> arguments{walk.axes<kOperands>(), {}, function, context.fault()};
  for (int i = 0; i < kOperands; ++i) arguments.data[i] = operand(i)->data;
  launch_items(context, kernel_for(context, call, kernel, dtype), walk.count(), arguments);
}

bool is_among(unsigned set, int function) { return (set >> function & 1U) != 0; }

template <class T>
T host_cast(double value) {
  Fault fault = Fault::none;
  const T result = checked_cast<T>(value, fault);
  if (fault != Fault::none) fail(ErrorKind::data, {describe_fault(fault)});
  return result;
}

template <class Bits, class T>
Bits bits_of(T value) {
  Bits bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

// As an integer of the type's size.
int64_t element_bits(int dtype, double value) {
  if (dtype == TNR_FLOAT64) return bits_of<int64_t>(value);
  if (dtype == TNR_FLOAT32) return bits_of<int32_t>(host_cast<float>(value));
  if (dtype == TNR_INT64) return host_cast<int64_t>(value);
  return dtype == TNR_INT32 ? host_cast<int32_t>(value) : int32_t{host_cast<bool>(value)};
}

// The axis along which the source's neighbours lie, if tiles across it would be half full; else 0.
int axis_to_transpose(const Walk& walk) {
  int nearest = 0;
  for (int axis = 1; axis < walk.rank(); ++axis) {
    if (is_nearer(walk.stride(axis, 1), walk.stride(nearest, 1))) nearest = axis;
  }
  const bool fills_tiles = walk.extent(0) >= kTileSide / 2 && walk.extent(nearest) >= kTileSide / 2;
  return fills_tiles && walk.stride(0, 1) != 0 ? nearest : 0;
}

void transpose(Context& context, const tnr_call& call, Walk walk, int read_axis) {
  const auto side = [&](int axis) {
    return TransposeArguments::Side{walk.extent(axis), walk.stride(axis, 0), walk.stride(axis, 1),
                                    divisor_of(divide_up(walk.extent(axis), kTileSide))};
  };
  TransposeArguments arguments{{}, side(0), side(read_axis)};
  walk.remove(read_axis);
  walk.remove(0);
  const tnr_view& y = call.outputs[0];
  arguments.planes = {walk.axes<2>(), y.data, typed(call.inputs[0]), context.fault()};
  launch_blocks(context, kernel_for(context, call, Kernel::transpose, y.dtype),
                walk.count() * arguments.written.tiles.value * arguments.read.tiles.value,
                arguments);
}

}  // namespace

void copy(Context& context, const tnr_call& call) {
  // The driver's copy is the quicker for large blocks, and a kernel the cheaper to start.
  constexpr int64_t kLargeBlock = 1 << 18;
  const tnr_view& x = call.inputs[0];
  const tnr_view& y = call.outputs[0];
  const Walk walk({&y, &x});
  const int64_t bytes = walk.count() * size_of(static_cast<DType>(y.dtype));
  const bool dense = walk.rank() == 1 && walk.stride(0, 0) == 1 && walk.stride(0, 1) == 1;
  if (dense && x.dtype == y.dtype && bytes >= kLargeBlock) {
    context.copy_bytes(y.data, x.data, bytes);
  } else if (const int axis = axis_to_transpose(walk); axis != 0) {
    transpose(context, call, walk, axis);
  } else {
    launch_items(context, kernel_for(context, call, Kernel::copy, y.dtype), walk.count(),
                 CopyArguments{walk.axes<2>(), y.data, typed(x), context.fault()});
  }
}

void fill(Context& context, const tnr_call& call) {
  const tnr_view& y = call.outputs[0];
  const Walk walk({&y});
  const int64_t bits = element_bits(y.dtype, params_of<tnr_fill_params>(call).value);
  launch_items(context, kernel_for(context, call, Kernel::fill, y.dtype), walk.count(),
               FillArguments{walk.axes<1>(), y.data, bits});
}

void iota(Context& context, const tnr_call& call) {
  const tnr_view& y = call.outputs[0];
  if (y.dtype == TNR_INT32) host_cast<int32_t>(static_cast<double>(y.shape[0] - 1));
  launch_items(context, kernel_for(context, call, Kernel::iota, y.dtype), y.shape[0],
               IotaArguments{typed(y), y.shape[0], y.strides[0]});
}

void unary(Context& context, const tnr_call& call) {
  const int function = params_of<tnr_function_params>(call).function;
  const Kernel kernel = is_among(kQuickUnary, function)   ? Kernel::quick_unary
                        : is_among(kGammaUnary, function) ? Kernel::gamma_unary
                                                          : Kernel::other_unary;
  launch_map<2>(context, call, kernel, call.inputs[0].dtype, function);
}

void binary(Context& context, const tnr_call& call) {
  const int function = params_of<tnr_function_params>(call).function;
  const Kernel kernel = is_among(kQuickBinary, function)   ? Kernel::quick_binary
                        : is_among(kGammaBinary, function) ? Kernel::gamma_binary
                        : is_among(kOtherBinary, function) ? Kernel::other_binary
                                                           : Kernel::compare;
  launch_map<3>(context, call, kernel, call.inputs[0].dtype, function);
}

void select(Context& context, const tnr_call& call) {
  launch_map<4>(context, call, Kernel::choose, call.outputs[0].dtype, 0);
}

void random(Context& context, const tnr_call& call) {
  const tnr_view& key = call.inputs[0];
  const tnr_view& y = call.outputs[0];
  const int64_t count = element_count(y);
  const int64_t blocks =
      divide_up(count * size_of(static_cast<DType>(y.dtype)), sizeof(RandomBlock));
  launch_items(context, kernel_for(context, call, Kernel::draw, y.dtype), blocks,
               RandomArguments{static_cast<const long long*>(key.data), key.strides[0], y.data,
                               count, params_of<tnr_random_params>(call)});
}

}  // namespace own

void copy_view(Context& context, const tnr_view& from, const tnr_view& to) {
  own::copy(context, {TNR_KERNEL_COPY, 1, 1, &from, &to, nullptr});
}

void finish_rows(Context& context, int32_t dtype, void* y, int64_t rows, int64_t columns,
                 const void* bias, int activation) {
  const std::array views{tnr_view{y, dtype, 2, {rows, columns}, {columns, 1}},
                         tnr_view{const_cast<void*>(bias), dtype, 2, {rows, columns}, {0, 1}}};
  const tnr_view* matrix = views.data();
  if (bias != nullptr) {
    own::launch_map<3>(context, {TNR_KERNEL_BINARY, 2, 1, matrix, matrix, nullptr},
                       own::Kernel::add_bias, dtype, activation);
  } else if (activation == TNR_ACTIVATION_RELU) {
    const tnr_function_params relu{TNR_UNARY_RELU};
    own::unary(context, {TNR_KERNEL_UNARY, 1, 1, matrix, matrix, &relu});
  }
}

}  // namespace tnr::cuda
