// Chains that between them have every kind of step, for the tests and for the real NVRTC.
#ifndef TNR_TESTS_DEVICE_CHAIN_EXAMPLES_H
#define TNR_TESTS_DEVICE_CHAIN_EXAMPLES_H

#include <tnr/backend.h>

#include <vector>

#include "core/element_functions.h"

namespace tnr::test {

struct ChainExample {
  std::vector<tnr_dtype> inputs;
  std::vector<tnr_dtype> outputs;
  tnr_chain_params params{};

  void add(int kernel, int function, size_t output, int a, int b = 0, int c = 0) {
    const auto byte = [](auto number) { return static_cast<unsigned char>(number); };
    params.steps[params.count++] = {
        byte(kernel), byte(function), byte(output), {byte(a), byte(b), byte(c)}};
  }
};

// x, a, b and a mask -> y and y < b. Its arithmetic is exact on every device, unless the product
// and the sum become one multiply-add. It reuses temporaries, and reads an output.
inline ChainExample arithmetic_chain() {
  ChainExample chain{{TNR_FLOAT32, TNR_FLOAT32, TNR_FLOAT32, TNR_BOOL}, {TNR_FLOAT32, TNR_BOOL}};
  chain.add(TNR_KERNEL_BINARY, TNR_BINARY_MULTIPLY, 6, 0, 1);
  chain.add(TNR_KERNEL_BINARY, TNR_BINARY_ADD, 6, 6, 2);
  chain.add(TNR_KERNEL_BINARY, TNR_BINARY_LESS_EQUAL, 7, 1, 6);
  chain.add(TNR_KERNEL_COPY, 0, 8, 7);
  chain.add(TNR_KERNEL_BINARY, TNR_BINARY_SUBTRACT, 8, 6, 8);
  chain.add(TNR_KERNEL_UNARY, TNR_UNARY_NEGATE, 6, 6);
  chain.add(TNR_KERNEL_SELECT, 0, 4, 3, 8, 6);
  chain.add(TNR_KERNEL_BINARY, TNR_BINARY_LESS, 5, 4, 2);
  return chain;
}

// Each function is a step from the inputs to an output of its own, with as many as fit in a chain.
inline std::vector<ChainExample> function_chains() {
  std::vector<ChainExample> chains;
  for (const int kernel : {TNR_KERNEL_UNARY, TNR_KERNEL_BINARY}) {
    const int arity = kernel == TNR_KERNEL_UNARY ? 1 : 2;
    const int last = arity == 1 ? int{TNR_UNARY_SOFTPLUS} : int{TNR_BINARY_GATE};
    for (int function = 0; function <= last; ++function) {
      if (function % (TNR_MAX_CHAIN_OPERANDS - arity) == 0) {
        chains.push_back({std::vector(arity, TNR_FLOAT32), {}});
      }
      ChainExample& chain = chains.back();
      chain.add(kernel, function, arity + chain.outputs.size(), 0, arity - 1);
      chain.outputs.push_back(arity == 2 && is_comparison(function) ? TNR_BOOL : TNR_FLOAT32);
    }
  }
  return chains;
}

// The sum of as many inputs as a chain can have.
inline ChainExample widest_chain() {
  constexpr int kInputs = TNR_MAX_CHAIN_OPERANDS - 1;
  ChainExample chain{std::vector(kInputs, TNR_FLOAT32), {TNR_FLOAT32}};
  for (int i = 1; i < kInputs; ++i) {
    chain.add(TNR_KERNEL_BINARY, TNR_BINARY_ADD, i + 1 < kInputs ? kInputs + 1 : kInputs,
              i > 1 ? kInputs + 1 : 0, i);
  }
  return chain;
}

}  // namespace tnr::test

#endif
