#include <cstring>

#include "core/element_functions.h"
#include "cpu/element_types.h"
#include "cpu/general_kernels.h"
#include "cpu/move.h"

namespace tnr::cpu::general {
namespace {

constexpr double kSimpleCost = 0.6;
constexpr double kLibraryCost = 12;

template <class To, class From>
void cast_run(const Run& run) {
  auto* y = run.output<To>();
  const auto* x = run.input<From>(0);
  Fault fault = Fault::none;
  for (int64_t i = 0, count = run.count; i < count; ++i) y[i] = checked_cast<To>(x[i], fault);
  check(fault);
}

// Most of these call the maths library, which dwarfs choosing the function for each element.
template <class T>
void unary_run(const Run& run) {
  const int function = static_cast<const tnr_function_params*>(run.params)->function;
  auto* y = run.output<T>();
  const auto* x = run.input<T>(0);
  Fault fault = Fault::none;
  for (int64_t i = 0, count = run.count; i < count; ++i) {
    y[i] = unary_element(function, x[i], fault);
  }
  check(fault);
}

template <class T, int kFunction>
void binary_run(const Run& run) {
  auto* y = run.output<std::conditional_t<is_comparison(kFunction), bool, T>>();
  const auto* a = run.input<T>(0);
  const auto* b = run.input<T>(1);
  Fault fault = Fault::none;
  for (int64_t i = 0, count = run.count; i < count; ++i) {
    if constexpr (is_comparison(kFunction)) {
      y[i] = compare_elements(kFunction, a[i], b[i]);
    } else {
      y[i] = binary_element(kFunction, a[i], b[i], fault);
    }
  }
  check(fault);
}

template <class T>
Mapping binary_mapping(int function) {
  constexpr int kLast = kIsFloat<T> ? TNR_BINARY_GATE : TNR_BINARY_LESS_EQUAL;
  const bool slow = function == TNR_BINARY_MODULO || function == TNR_BINARY_FLOOR_DIVIDE ||
                    (function >= TNR_BINARY_POWER && function <= TNR_BINARY_POLYGAMMA);
  return {with_constant<kLast>(function, [](auto known) { return &binary_run<T, known()>; }),
          slow ? kLibraryCost : kSimpleCost};
}

template <int kSize>
void select_run(const Run& run) {
  auto* y = run.output<char>();
  const auto* condition = run.input<bool>(0);
  // Indexing, unlike branching, costs the same when the condition is random.
  const std::array sources{run.input<char>(2), run.input<char>(1)};
  for (int64_t i = 0, count = run.count; i < count; ++i) {
    std::memcpy(y + i * kSize, sources[static_cast<size_t>(condition[i])] + i * kSize, kSize);
  }
}

template <class Index>
void count_up(const tnr_view& y) {
  auto* numbers = data_of<Index>(y);
  Fault fault = Fault::none;
  const auto last = checked_cast<Index>(y.shape[0] - 1, fault);
  check(fault);
  for (int64_t i = 0; i <= last; ++i) numbers[i * y.strides[0]] = static_cast<Index>(i);
}

}  // namespace

Mapping cast_mapping(int from_dtype, int to_dtype) {
  const auto from_type = [to_dtype](auto from) {
    return with_type(to_dtype, [](auto to) { return &cast_run<decltype(to), decltype(from)>; });
  };
  return {with_type(from_dtype, from_type), kSimpleCost};
}

void copy(Context& context, const tnr_call& call) {
  const tnr_view& x = call.inputs[0];
  const tnr_view& y = call.outputs[0];
  if (x.dtype == y.dtype) {
    move_elements(context, y, x);
  } else {
    map_elements(context, call, cast_mapping(x.dtype, y.dtype));
  }
}

void fill(Context& context, const tnr_call& call) {
  const tnr_view& y = call.outputs[0];
  with_type(y.dtype, [&](auto value) {
    Fault fault = Fault::none;
    value = checked_cast<decltype(value)>(params_of<tnr_fill_params>(call).value, fault);
    check(fault);
    tnr_view everywhere = y;
    everywhere.data = &value;
    std::memset(everywhere.strides, 0, sizeof everywhere.strides);
    move_elements(context, y, everywhere);
  });
}

void iota(Context& /*context*/, const tnr_call& call) {
  const tnr_view& y = call.outputs[0];
  (y.dtype == TNR_INT32 ? count_up<int32_t> : count_up<int64_t>)(y);
}

void unary(Context& context, const tnr_call& call) {
  const int function = params_of<tnr_function_params>(call).function;
  const int dtype = call.inputs[0].dtype;
  const auto apply = dtype == TNR_FLOAT32   ? unary_run<float>
                     : dtype == TNR_FLOAT64 ? unary_run<double>
                     : dtype == TNR_INT32   ? unary_run<int32_t>
                                            : unary_run<int64_t>;
  const double cost = function <= TNR_UNARY_SQRT ? 3 * kSimpleCost : kLibraryCost;
  // C's lgamma writes to a global variable, so threads may not share it.
  map_elements(context, call, {apply, function == TNR_UNARY_LGAMMA ? 0 : cost});
}

void binary(Context& context, const tnr_call& call) {
  const int function = params_of<tnr_function_params>(call).function;
  const auto mapping_for = [function](auto type) {
    return binary_mapping<decltype(type)>(function);
  };
  map_elements(context, call, with_type(call.inputs[0].dtype, mapping_for));
}

void select(Context& context, const tnr_call& call) {
  const auto apply =
      with_size(element_size(call.outputs[0].dtype), [](auto size) { return &select_run<size()>; });
  map_elements(context, call, {apply, kSimpleCost});
}

}  // namespace tnr::cpu::general
