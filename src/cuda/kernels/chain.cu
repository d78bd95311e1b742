// TNR_KERNEL_CHAIN. The steps are template arguments, so what they hand on stays in registers.
#ifndef TNR_CUDA_KERNELS_CHAIN_CU
#define TNR_CUDA_KERNELS_CHAIN_CU

#include "core/element_functions.h"
#include "cuda/kernels/elementwise.h"
#include "cuda/kernels/threads.h"

namespace tnr::cuda {

// The compiler may not merge these intrinsics into a multiply-add, so a chain rounds as its steps
// would one by one.
template <int kFunction>
float binary_step(float a, float b) {
  Fault never = Fault::none;
  if constexpr (kFunction == TNR_BINARY_ADD) {
    return __fadd_rn(a, b);
  } else if constexpr (kFunction == TNR_BINARY_SUBTRACT) {
    return __fsub_rn(a, b);
  } else if constexpr (kFunction == TNR_BINARY_MULTIPLY) {
    return __fmul_rn(a, b);
  } else if constexpr (is_comparison(kFunction)) {
    return compare_elements(kFunction, a, b) ? 1.F : 0.F;
  } else {
    return binary_element(kFunction, a, b, never);
  }
}

// A tnr_chain_step, on one element of each operand. A bool is held as 0 or 1.
template <int kKernel, int kFunction, int kOutput, int kA, int kB, int kC>
struct Step {
  static constexpr bool kIsQuick =
      kKernel == TNR_KERNEL_UNARY
          ? (kQuickUnary >> kFunction & 1) != 0
          : kKernel != TNR_KERNEL_BINARY || ((kGammaBinary | kOtherBinary) >> kFunction & 1) == 0;

  static void run(float* values) {
    if constexpr (kKernel == TNR_KERNEL_UNARY) {
      values[kOutput] = float_unary(kFunction, values[kA]);
    } else if constexpr (kKernel == TNR_KERNEL_BINARY) {
      values[kOutput] = binary_step<kFunction>(values[kA], values[kB]);
    } else if constexpr (kKernel == TNR_KERNEL_SELECT) {
      values[kOutput] = values[kA] != 0 ? values[kB] : values[kC];
    } else {
      values[kOutput] = values[kA];
    }
  }
};

// `kBools` has a bit for each operand that is bool.
template <class Index, int kInputs, int kOutputs, unsigned kBools, class... Steps>
void chain(const ChainArguments& arguments) {
  struct Inputs {
    float of[kInputs];
  };
  const auto load = [&](const Offsets<Index, TNR_MAX_CHAIN_OPERANDS>& at) {
    Inputs inputs;
#pragma unroll
    for (int i = 0; i < kInputs; ++i) {
      const void* data = arguments.data[i];
      inputs.of[i] = (kBools >> i & 1) != 0
                         ? float(static_cast<const unsigned char*>(data)[at.of[i + 1]])
                         : static_cast<const float*>(data)[at.of[i + 1]];
    }
    return inputs;
  };
  const auto store = [&](Index at, const Inputs& inputs) {
    float values[kInputs + kOutputs + sizeof...(Steps)];
#pragma unroll
    for (int i = 0; i < kInputs; ++i) values[i] = inputs.of[i];
    (Steps::run(values), ...);
#pragma unroll
    for (int i = kInputs; i < kInputs + kOutputs; ++i) {
      if ((kBools >> i & 1) != 0) {
        static_cast<bool*>(arguments.data[i])[at] = values[i] != 0;
      } else {
        static_cast<float*>(arguments.data[i])[at] = values[i];
      }
    }
  };
  // Each element in flight takes a register for each input, and a copy of the steps' code.
  constexpr int kSize = !(Steps::kIsQuick && ...) ? 1 : kInputs <= 6 ? kBatch : kBatch / 2;
  map_elements<Index, kSize>(arguments.axes, load, store);
}

}  // namespace tnr::cuda

#endif
