// From a run-time type or function number to a template argument, and from a fault to an error.
#ifndef TNR_CPU_ELEMENT_TYPES_H
#define TNR_CPU_ELEMENT_TYPES_H

#include <tnr/backend.h>

#include <cstdint>
#include <type_traits>

#include "core/checked_numbers.h"

namespace tnr::cpu {

constexpr int64_t element_size(int dtype) {
  return dtype == TNR_BOOL ? 1 : dtype == TNR_INT32 || dtype == TNR_FLOAT32 ? 4 : 8;
}

// Calls visit(T{}).
template <class Visit>
auto with_type(int dtype, const Visit& visit) {
  if (dtype == TNR_FLOAT32) return visit(float{});
  if (dtype == TNR_FLOAT64) return visit(double{});
  if (dtype == TNR_INT32) return visit(int32_t{});
  if (dtype == TNR_INT64) return visit(int64_t{});
  return visit(bool{});
}

// Calls visit(std::integral_constant<int, value>{}) for a value from 0 to kLast.
template <int kLast, class Visit>
auto with_constant(int value, const Visit& visit) {
  if constexpr (kLast > 0) {
    if (value < kLast) return with_constant<kLast - 1>(value, visit);
  }
  return visit(std::integral_constant<int, kLast>{});
}

// The type in which a reduction keeps its total.
template <class T>
using Total = std::conditional_t<kIsFloat<T>, double, int64_t>;

template <class T>
T& element_at(char* address) {
  return *reinterpret_cast<T*>(address);
}

[[noreturn]] void report(Fault fault);

inline void check(Fault fault) {
  if (fault != Fault::none) report(fault);
}

}  // namespace tnr::cpu

#endif
