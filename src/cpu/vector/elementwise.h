// The element-wise functions that vectors speed up. The general kernels take the rest.
#ifndef TNR_CPU_VECTOR_ELEMENTWISE_H
#define TNR_CPU_VECTOR_ELEMENTWISE_H

#include "cpu/vector/maths.h"

namespace tnr::cpu::TNR_ISA {

template <class T, Vector<T> (*kFunction)(Vector<T>)>
void transform(T* y, const T* x, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    store_up_to(y + i, kFunction(load_up_to(x + i, count - i)), count - i);
  }
}

template <class T, Vector<T> (*kFunction)(Vector<T>)>
void unary_run(const Run& run) {
  transform<T, kFunction>(run.output<T>(), run.input<T>(0), run.count);
}

template <class V>
TNR_INLINE V negative(V x) {
  return -x;
}

TNR_INLINE Floats sign(Floats x) { return magnitude(x) > 0.F ? with_sign_of(x, splat(1.F)) : x; }

template <class T>
Mapping unary_mapping(int function) {
  if (function == TNR_UNARY_NEGATE) return {unary_run<T, negative>, kPassCost};
  if (function == TNR_UNARY_ABS) return {unary_run<T, magnitude>, kPassCost};
  if (function == TNR_UNARY_RELU) return {unary_run<T, relu>, kPassCost};
  if constexpr (std::is_same_v<T, float>) {
    constexpr double kCost = 5.0 / kFloats;
    if (function == TNR_UNARY_SIGN) return {unary_run<T, sign>, kPassCost};
    if (function == TNR_UNARY_SQRT) return {unary_run<T, square_root>, kCost / 2};
    if (function == TNR_UNARY_EXP) return {unary_run<T, exponential>, kCost};
    if (function == TNR_UNARY_LOG) return {unary_run<T, logarithm>, kCost};
    if (function == TNR_UNARY_TANH) return {unary_run<T, hyperbolic_tangent>, kCost};
    if (function == TNR_UNARY_SIGMOID) return {unary_run<T, sigmoid>, kCost};
    if (function == TNR_UNARY_SOFTPLUS) return {unary_run<T, softplus>, 3 * kCost};
    if (function == TNR_UNARY_ERF) return {unary_run<T, error_function>, 2 * kCost};
  }
  return {};
}

template <int kFunction, class V>
TNR_INLINE V arithmetic(V a, V b) {
  if constexpr (kFunction == TNR_BINARY_ADD) return a + b;
  if constexpr (kFunction == TNR_BINARY_SUBTRACT) return a - b;
  if constexpr (kFunction == TNR_BINARY_MULTIPLY) return a * b;
  if constexpr (kFunction == TNR_BINARY_DIVIDE) return a / b;
  if constexpr (kFunction == TNR_BINARY_MINIMUM) return smaller(a, b);
  if constexpr (kFunction == TNR_BINARY_MAXIMUM) return larger(a, b);
  return b > V{} ? a : V{};
}

template <class T, int kFunction>
void arithmetic_run(const Run& run) {
  T* y = run.output<T>();
  const T* a = run.input<T>(0);
  const T* b = run.input<T>(1);
  const int64_t count = run.count;
  int64_t i = 0;
#pragma GCC unroll 4
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    store(y + i, arithmetic<kFunction>(load(a + i), load(b + i)));
  }
  for (; i < count; ++i) y[i] = arithmetic<kFunction>(a[i], b[i]);
}

using Bytes = int8_t __attribute__((vector_size(kFloats)));

// Between a comparison's lanes, of all ones or all zeros, and bools in memory.
TNR_INLINE void store_bools(bool* to, Ints mask) {
#ifdef TNR_USE_AVX2
  const auto ones = reinterpret_cast<__m256i>(-mask);
  const __m128i halves =
      _mm_packs_epi32(_mm256_castsi256_si128(ones), _mm256_extracti128_si256(ones, 1));
  const __m128i bytes = _mm_packs_epi16(halves, halves);
#else
  const Bytes bytes = __builtin_convertvector(-mask, Bytes);
#endif
  __builtin_memcpy(to, &bytes, kFloats);
}

TNR_INLINE Ints load_bools(const bool* from) {
#ifdef TNR_USE_AVX2
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return reinterpret_cast<Ints>(_mm256_cvtepi8_epi32(bytes)) > 0;
#else
  Bytes bytes;
  __builtin_memcpy(&bytes, from, kFloats);
  return __builtin_convertvector(bytes, Ints) > 0;
#endif
}

template <int kFunction, class V>
TNR_INLINE auto compare(V a, V b) {
  if constexpr (kFunction == TNR_BINARY_EQUAL) return a == b;
  if constexpr (kFunction == TNR_BINARY_NOT_EQUAL) return a != b;
  if constexpr (kFunction == TNR_BINARY_LESS) return a < b;
  return a <= b;
}

template <int kFunction>
void comparison_run(const Run& run) {
  auto* y = run.output<bool>();
  const auto* a = run.input<float>(0);
  const auto* b = run.input<float>(1);
  const int64_t count = run.count;
  int64_t i = 0;
  for (; i + kFloats <= count; i += kFloats) {
    store_bools(y + i, compare<kFunction>(load(a + i), load(b + i)));
  }
  for (; i < count; ++i) y[i] = compare<kFunction>(a[i], b[i]);
}

template <class T, int... kFunctions>
Mapping arithmetic_among(int function) {
  Mapping mapping{nullptr, kPassCost * sizeof(T) / 4};
  ((mapping.apply = function == kFunctions ? arithmetic_run<T, kFunctions> : mapping.apply), ...);
  return mapping;
}

template <class T>
Mapping binary_mapping(int function) {
  if constexpr (std::is_same_v<T, float>) {
    if (function == TNR_BINARY_EQUAL) return {comparison_run<TNR_BINARY_EQUAL>, kPassCost};
    if (function == TNR_BINARY_NOT_EQUAL) return {comparison_run<TNR_BINARY_NOT_EQUAL>, kPassCost};
    if (function == TNR_BINARY_LESS) return {comparison_run<TNR_BINARY_LESS>, kPassCost};
    if (function == TNR_BINARY_LESS_EQUAL) {
      return {comparison_run<TNR_BINARY_LESS_EQUAL>, kPassCost};
    }
  }
  return arithmetic_among<T, TNR_BINARY_ADD, TNR_BINARY_SUBTRACT, TNR_BINARY_MULTIPLY,
                          TNR_BINARY_DIVIDE, TNR_BINARY_MINIMUM, TNR_BINARY_MAXIMUM,
                          TNR_BINARY_GATE>(function);
}

inline void select_run(const Run& run) {
  auto* y = run.output<float>();
  const auto* condition = run.input<bool>(0);
  const auto* a = run.input<float>(1);
  const auto* b = run.input<float>(2);
  const int64_t count = run.count;
  int64_t i = 0;
  for (; i + kFloats <= count; i += kFloats) {
    store(y + i, load_bools(condition + i) ? load(a + i) : load(b + i));
  }
  for (; i < count; ++i) y[i] = condition[i] ? a[i] : b[i];
}

// R's numbers arrive as float64, and masks as bools.
template <class From>
void to_float32_run(const Run& run) {
  auto* y = run.output<float>();
  const auto* x = run.input<From>(0);
  constexpr int kStep = std::is_same_v<From, bool> ? kFloats : kLanes<double>;
  const int64_t count = run.count;
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) {
    if constexpr (std::is_same_v<From, bool>) {
      store(y + i, load_bools(x + i) ? splat(1.F) : Floats{});
    } else {
      const HalfFloats half = __builtin_convertvector(load(x + i), HalfFloats);
      __builtin_memcpy(y + i, &half, sizeof half);
    }
  }
  for (; i < count; ++i) y[i] = static_cast<float>(x[i]);
}

inline Mapping mapping_for(const tnr_call& call) {
  const int dtype = call.inputs[0].dtype;
  if (call.kernel == TNR_KERNEL_UNARY || call.kernel == TNR_KERNEL_BINARY) {
    if (dtype != TNR_FLOAT32 && dtype != TNR_FLOAT64) return {};
    const int function = params_of<tnr_function_params>(call).function;
    if (call.kernel == TNR_KERNEL_UNARY) {
      return (dtype == TNR_FLOAT32 ? unary_mapping<float> : unary_mapping<double>)(function);
    }
    return (dtype == TNR_FLOAT32 ? binary_mapping<float> : binary_mapping<double>)(function);
  }
  if (call.outputs[0].dtype != TNR_FLOAT32) return {};
  if (call.kernel == TNR_KERNEL_SELECT) return {select_run, 2 * kPassCost};
  if (dtype == TNR_FLOAT64) return {to_float32_run<double>, 2 * kPassCost};
  if (dtype == TNR_BOOL) return {to_float32_run<bool>, kPassCost};
  return {};
}

template <void (*kGeneral)(Context&, const tnr_call&)>
void elementwise(Context& context, const tnr_call& call) {
  const Mapping mapping = mapping_for(call);
  if (mapping.apply != nullptr) {
    map_elements(context, call, mapping);
  } else {
    kGeneral(context, call);
  }
}

inline Mapping step_mapping(const tnr_chain_step& step) {
  if (step.kernel == TNR_KERNEL_UNARY) return unary_mapping<float>(step.function);
  if (step.kernel == TNR_KERNEL_BINARY) return binary_mapping<float>(step.function);
  return {step.kernel == TNR_KERNEL_SELECT ? select_run : to_float32_run<bool>, kPassCost};
}

inline bool takes_chain(const tnr_call& call) { return can_run_chain(call, step_mapping); }

inline void chain(Context& context, const tnr_call& call) {
  run_chain(context, call, step_mapping);
}

}  // namespace tnr::cpu::TNR_ISA

#endif
