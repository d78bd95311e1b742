// The arguments of the kernels in normalization.cu and training.cu. Operands are dense.
#ifndef TNR_CUDA_KERNELS_TRAINING_H
#define TNR_CUDA_KERNELS_TRAINING_H

#include "cuda/kernels/fault.h"
#include "cuda/kernels/layout.h"

namespace tnr::cuda {

// Each kernel uses the fields that kernels.h gives it.
struct NormArguments {
  Stage stage;
  long long columns;
  const float* x;
  const float* dy;
  const float* scale;
  const float* shift;
  float* result;  // y or dx
  float* mean;
  float* variance;
  float* dscale;
  float* dshift;
  float epsilon;
  bool rectifies;
};

struct SoftmaxArguments {
  Stage stage;     // in one part
  const float* x;  // for the gradient, y
  const float* dy;
  float* result;
};

struct CrossEntropyArguments {
  Stage stage;  // in one part
  const float* scores;
  const int* labels;
  float* loss;
  float* slopes;
  DeviceFault* fault;
};

// A running average: average = keeps * average + takes * value.
struct RunningAverage {
  float* values;  // null if the optimizer has none
  float keeps;
  float takes;
  float log_keeps;
};

struct OptimizerArguments {
  long long count;
  const float* gradient;
  const float* rate;
  const long long* step;
  float* weights;
  RunningAverage mean;
  RunningAverage square;
  float l2;
  float decay;
  float epsilon;
  bool corrects_bias;
};

}  // namespace tnr::cuda

#endif
