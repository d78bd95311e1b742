// Kernels that make each element from the elements in the same place.
#ifndef TNR_CUDA_KERNELS_ELEMENTWISE_CU
#define TNR_CUDA_KERNELS_ELEMENTWISE_CU

#include "core/element_functions.h"
#include "cuda/kernels/elementwise.h"
#include "cuda/kernels/threads.h"

namespace tnr::cuda {

// Calls apply(function) from a branch for each function of a set. The argument is then a constant,
// so the compiler drops the code of all other functions.
template <unsigned kSet, int kNext = 0, class Apply>
auto with_function(int function, const Apply& apply) {
  if constexpr (kSet >> kNext == 1) {
    return apply(kNext);
  } else {
    if constexpr ((kSet >> kNext & 1) != 0) {
      if (function == kNext) return apply(kNext);
    }
    return with_function<kSet, kNext + 1>(function, apply);
  }
}

template <class T, int kOperands, class Index>
T operand(const MapArguments<kOperands>& arguments, const Offsets<Index, kOperands>& at, int i) {
  return static_cast<const T*>(arguments.data[i])[at.of[i]];
}

template <class T>
struct TwoElements {
  T a;
  T b;
};

// Writes combine(a, b) for the two inputs.
template <class T, class Index, int kSize, class Combine>
void map_pairs(const MapArguments<3>& arguments, const Combine& combine) {
  auto* y = static_cast<decltype(combine(T(), T()))*>(arguments.data[0]);
  map_elements<Index, kSize>(
      arguments.axes,
      [&](const Offsets<Index, 3>& at) {
        return TwoElements<T>{operand<T>(arguments, at, 1), operand<T>(arguments, at, 2)};
      },
      [&](Index at, TwoElements<T> x) { y[at] = combine(x.a, x.b); });
}

template <class T, class Index, unsigned kSet>
void unary(const MapArguments<2>& arguments) {
  Fault fault = Fault::none;
  map_elements<Index, kSet == kQuickUnary ? kBatch : 1>(
      arguments.axes, [&](const Offsets<Index, 2>& at) { return operand<T>(arguments, at, 1); },
      [&](Index at, T x) {
        static_cast<T*>(arguments.data[0])[at] = with_function<kSet>(
            arguments.function, [&](int function) { return unary_element(function, x, fault); });
      });
  note_any(arguments.fault, fault);
}

template <class T, class Index, unsigned kSet>
void binary(const MapArguments<3>& arguments) {
  Fault fault = Fault::none;
  map_pairs<T, Index, kSet == kQuickBinary ? kBatch : 1>(arguments, [&](T a, T b) {
    return with_function<kSet>(arguments.function,
                               [&](int function) { return binary_element(function, a, b, fault); });
  });
  note_any(arguments.fault, fault);
}

template <class T, class Index>
void compare(const MapArguments<3>& arguments) {
  map_pairs<T, Index, kBatch>(arguments,
                              [&](T a, T b) { return compare_elements(arguments.function, a, b); });
}

template <class T, class Index>
void choose(const MapArguments<4>& arguments) {
  struct Choice {
    T a;
    T b;
    unsigned char condition;
  };
  map_elements<Index>(
      arguments.axes,
      [&](const Offsets<Index, 4>& at) {
        return Choice{operand<T>(arguments, at, 2), operand<T>(arguments, at, 3),
                      operand<unsigned char>(arguments, at, 1)};
      },
      [&](Index at, Choice x) {
        static_cast<T*>(arguments.data[0])[at] = x.condition ? x.a : x.b;
      });
}

// Operands are y, y again and the bias. `function` is a tnr_activation.
template <class T, class Index>
void add_bias(const MapArguments<3>& arguments) {
  map_pairs<T, Index, kBatch>(arguments, [&](T y, T bias) {
    return rectified(y + bias, arguments.function == TNR_ACTIVATION_RELU);
  });
}

template <class T, class Index>
void fill(const FillArguments& arguments) {
  for_each_item<Index>(arguments.axes.count, [&](Index i) {
    static_cast<T*>(arguments.y)[offsets_at(arguments.axes, i).of[0]] = T(arguments.bits);
  });
}

template <class Index>
void iota(const IotaArguments& arguments) {
  for_each_item<Index>(arguments.count,
                       [&](Index i) { write_index(arguments.y, i * arguments.stride, i); });
}

}  // namespace tnr::cuda

#endif
