// The arguments of the kernels in elementwise.cu, chain.cu, copy.cu and random.cu.
#ifndef TNR_CUDA_KERNELS_ELEMENTWISE_H
#define TNR_CUDA_KERNELS_ELEMENTWISE_H

#include <tnr/kernels.h>

#include "cuda/kernels/fault.h"
#include "cuda/kernels/layout.h"

namespace tnr::cuda {

// Sets of functions, a bit for each. A kernel takes the registers of its hungriest function, so
// each set has a kernel to itself.
template <int... kFunctions>
constexpr unsigned kSetOf = ((1U << kFunctions) | ...);

constexpr unsigned kQuickUnary =
    kSetOf<TNR_UNARY_NEGATE, TNR_UNARY_ABS, TNR_UNARY_SIGN, TNR_UNARY_SQRT, TNR_UNARY_EXP,
           TNR_UNARY_LOG, TNR_UNARY_TANH, TNR_UNARY_RELU, TNR_UNARY_SIGMOID>;
constexpr unsigned kGammaUnary = kSetOf<TNR_UNARY_GAMMA, TNR_UNARY_LGAMMA>;
constexpr unsigned kOtherUnary = ((2U << TNR_UNARY_SOFTPLUS) - 1) & ~(kQuickUnary | kGammaUnary);

constexpr unsigned kQuickBinary =
    kSetOf<TNR_BINARY_ADD, TNR_BINARY_SUBTRACT, TNR_BINARY_MULTIPLY, TNR_BINARY_MINIMUM,
           TNR_BINARY_MAXIMUM, TNR_BINARY_DIVIDE, TNR_BINARY_GATE>;
constexpr unsigned kGammaBinary = kSetOf<TNR_BINARY_POLYGAMMA>;
constexpr unsigned kOtherBinary =
    kSetOf<TNR_BINARY_MODULO, TNR_BINARY_FLOOR_DIVIDE, TNR_BINARY_POWER, TNR_BINARY_ATAN2>;

// Operand 0 is the output.
template <int kOperands>
struct MapArguments {
  Axes<kOperands> axes;
  void* data[kOperands];
  int function;
  DeviceFault* fault;
};

struct ChainArguments {
  Axes<TNR_MAX_CHAIN_OPERANDS> axes;   // the outputs, which are alike, and then each input
  void* data[TNR_MAX_CHAIN_OPERANDS];  // the inputs, then the outputs
};

struct FillArguments {
  Axes<1> axes;
  void* y;
  long long bits;
};

struct IotaArguments {
  Typed y;
  long long count;
  long long stride;
};

// Operands are y, then x.
struct CopyArguments {
  Axes<2> axes;
  void* y;
  Typed x;
  DeviceFault* fault;
};

constexpr int kTileSide = kWarpThreads;

// y's neighbours lie along one axis, and x's along another.
struct TransposeArguments {
  struct Side {
    long long extent;
    long long y_stride;
    long long x_stride;
    Divisor tiles;
  };
  CopyArguments planes;  // over the other axes
  Side written;
  Side read;
};

struct RandomArguments {
  const long long* key;
  long long key_stride;
  void* y;
  long long count;
  tnr_random_params params;
};

}  // namespace tnr::cuda

#endif
