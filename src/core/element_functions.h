// What each unary, binary and reducing function of kernels.h does to single elements. With a
// constant `function`, a compiler keeps that case alone.
// Device compilers read this file too, so it uses nothing but memcpy and C's maths functions.
#ifndef TNR_CORE_ELEMENT_FUNCTIONS_H
#define TNR_CORE_ELEMENT_FUNCTIONS_H

#include <tnr/kernels.h>

#ifndef __CUDACC_RTC__
#include <string.h>
#endif

#include "core/checked_numbers.h"
#include "core/special_functions.h"

namespace tnr {

template <class T>
inline T sign_of(T x) {
  return x > 0 ? T(1) : x < 0 ? T(-1) : x;
}

template <class T>
inline T sigmoid_of(T x) {
  const T small = exp(-fabs(x));
  return (x < 0 ? small : T(1)) / (1 + small);
}

// clang-format off
template <class T>
inline T float_unary(int function, T x) {
  switch (function) {
    case TNR_UNARY_NEGATE: return -x;
    case TNR_UNARY_ABS: return fabs(x);
    case TNR_UNARY_SIGN: return sign_of(x);
    case TNR_UNARY_FLOOR: return floor(x);
    case TNR_UNARY_CEILING: return ceil(x);
    case TNR_UNARY_TRUNC: return trunc(x);
    case TNR_UNARY_ROUND: return rint(x);
    case TNR_UNARY_SQRT: return sqrt(x);
    case TNR_UNARY_EXP: return exp(x);
    case TNR_UNARY_EXPM1: return expm1(x);
    case TNR_UNARY_LOG: return log(x);
    case TNR_UNARY_LOG1P: return log1p(x);
    case TNR_UNARY_SIN: return sin(x);
    case TNR_UNARY_COS: return cos(x);
    case TNR_UNARY_TAN: return tan(x);
    case TNR_UNARY_ASIN: return asin(x);
    case TNR_UNARY_ACOS: return acos(x);
    case TNR_UNARY_ATAN: return atan(x);
    case TNR_UNARY_SINH: return sinh(x);
    case TNR_UNARY_COSH: return cosh(x);
    case TNR_UNARY_TANH: return tanh(x);
    case TNR_UNARY_ASINH: return asinh(x);
    case TNR_UNARY_ACOSH: return acosh(x);
    case TNR_UNARY_ATANH: return atanh(x);
    case TNR_UNARY_ERF: return erf(x);
    case TNR_UNARY_GAMMA: return gamma_function(x);
    case TNR_UNARY_LGAMMA: return lgamma(x);
    case TNR_UNARY_RELU: return x < 0 ? T(0) : x;
    case TNR_UNARY_SIGMOID: return sigmoid_of(x);
    default: return (x > 0 ? x : T(0)) + log1p(exp(-fabs(x)));  // softplus
  }
}
// clang-format on

template <class T>
inline T unary_element(int function, T x, Fault& fault) {
  if constexpr (kIsFloat<T>) {
    return float_unary(function, x);
  } else {
    if (function == TNR_UNARY_SIGN) return sign_of(x);
    return function == TNR_UNARY_ABS && x >= 0 ? x : checked_subtract(T(0), x, fault);
  }
}

template <class T>
inline T smaller_of(T a, T b) {
  return a < b || a != a ? a : b;
}

template <class T>
inline T larger_of(T a, T b) {
  return a > b || a != a ? a : b;
}

// Whether division toward zero, which left this remainder, gave one more than the floor.
template <class T>
inline bool rounded_up(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

template <class T>
inline T modulo(T a, T b, Fault& fault) {
  T remainder = 0;
  if constexpr (kIsFloat<T>) {
    remainder = fmod(a, b);
  } else {
    if (b == 0) return faulty<T>(Fault::division_by_zero, fault);
    if (b != -1) remainder = a % b;
  }
  // Adding zero turns -0 into 0.
  return remainder + (rounded_up(remainder, b) ? b : T(0));
}

template <class T>
inline T floor_divide(T a, T b, Fault& fault) {
  if constexpr (kIsFloat<T>) {
    const T quotient = a / b;
    if (!isfinite(quotient)) return quotient;
    const T remainder = fmod(a, b);
    return rint((a - remainder) / b) + (rounded_up(remainder, b) ? T(-1) : T(0));
  } else {
    if (b == 0) return faulty<T>(Fault::division_by_zero, fault);
    if (b == -1) return checked_subtract(T(0), a, fault);
    return a / b - (rounded_up<T>(a % b, b) ? 1 : 0);
  }
}

constexpr bool is_comparison(int function) {
  return function >= TNR_BINARY_EQUAL && function <= TNR_BINARY_LESS_EQUAL;
}

// clang-format off
template <class T>
inline bool compare_elements(int function, T a, T b) {
  switch (function) {
    case TNR_BINARY_EQUAL: return a == b;
    case TNR_BINARY_NOT_EQUAL: return a != b;
    case TNR_BINARY_LESS: return a < b;
    default: return a <= b;
  }
}

// Every binary function but the comparisons.
template <class T>
inline T binary_element(int function, T a, T b, Fault& fault) {
  if constexpr (kIsFloat<T>) {
    switch (function) {
      case TNR_BINARY_DIVIDE: return a / b;
      case TNR_BINARY_POWER: return b == 2 ? a * a : pow(a, b);
      case TNR_BINARY_ATAN2: return atan2(a, b);
      case TNR_BINARY_POLYGAMMA: return static_cast<T>(polygamma(a, b));
      case TNR_BINARY_GATE: return b > 0 ? a : T(0);
      default: break;
    }
  }
  if constexpr (!kIsBool<T>) {
    switch (function) {
      case TNR_BINARY_ADD: return checked_add(a, b, fault);
      case TNR_BINARY_SUBTRACT: return checked_subtract(a, b, fault);
      case TNR_BINARY_MULTIPLY: return checked_multiply(a, b, fault);
      case TNR_BINARY_MODULO: return modulo(a, b, fault);
      case TNR_BINARY_FLOOR_DIVIDE: return floor_divide(a, b, fault);
      default: break;
    }
  }
  return function == TNR_BINARY_MINIMUM ? smaller_of(a, b) : larger_of(a, b);
}

template <class T>
inline T reduce_elements(int reduction, T total, T x, Fault& fault) {
  switch (reduction) {
    case TNR_REDUCE_SUM: return checked_add(total, x, fault);
    case TNR_REDUCE_PRODUCT: return checked_multiply(total, x, fault);
    case TNR_REDUCE_MIN: return smaller_of(total, x);
    default: return larger_of(total, x);
  }
}
// clang-format on

// The total before any element.
template <class T>
inline T reduction_start(int reduction) {
  if (reduction == TNR_REDUCE_SUM) return 0;
  if (reduction == TNR_REDUCE_PRODUCT) return 1;
  if constexpr (kIsFloat<T>) {
    return static_cast<T>(reduction == TNR_REDUCE_MIN ? infinity() : -infinity());
  } else {
    return reduction == TNR_REDUCE_MIN ? kHighest<T> : kLowest<T>;
  }
}

// An integer that sorts as the value should, with NaN last, so that one sort serves every type and
// tnr_direction.
template <class T>
inline long long sort_key(T value, int direction) {
  long long key = 0;
  if constexpr (kIsFloat<T>) {
    const T magnitude = fabs(value);
    memcpy(&key, &magnitude, sizeof magnitude);
    if (value < 0) key = -key;
  } else {
    key = value;
  }
  return value != value ? kHighest<long long> : direction == TNR_DESCENDING ? ~key : key;
}

}  // namespace tnr

#endif
