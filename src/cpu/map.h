// Applies an element-wise function, written for dense runs alone, to operands of any strides.
#ifndef TNR_CPU_MAP_H
#define TNR_CPU_MAP_H

#include <array>
#include <cstdint>

#include "cpu/context.h"
#include "cpu/strided_loop.h"

namespace tnr::cpu {

struct Run {
  std::array<char*, kMaxOperands> data;  // the output, then the inputs
  int64_t count;
  const void* params;

  template <class T>
  T* output() const {
    return reinterpret_cast<T*>(data[0]);
  }
  template <class T>
  const T* input(int index) const {
    return reinterpret_cast<const T*>(data[index + 1]);
  }
};

struct Mapping {
  void (*apply)(const Run& run) = nullptr;
  double cost = 0;  // nanoseconds an element; 0 keeps the work on the calling thread
};

void map_elements(Context& context, const tnr_call& call, Mapping mapping);

}  // namespace tnr::cpu

#endif
