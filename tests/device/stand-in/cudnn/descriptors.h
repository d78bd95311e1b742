// Descriptors as plain data, and the questions about them that go to the real cuDNN.
#ifndef STAND_IN_CUDNN_DESCRIPTORS_H
#define STAND_IN_CUDNN_DESCRIPTORS_H

#include <cudnn.h>

#include <array>

namespace stand_in::cudnn {

using Sizes = std::array<int, CUDNN_DIM_MAX>;

// In each, a rank of 0 means that it has not been set.
struct Tensor {
  int rank = 0;
  Sizes sizes{}, strides{};
};

struct Filter {
  int rank = 0;
  cudnnTensorFormat_t format{};
  Sizes sizes{};
};

struct Convolution {
  int rank = 0;
  Sizes padding{}, strides{}, dilations{};
  cudnnConvolutionMode_t mode{};
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

struct Dropout {
  int rank = 0;
};

// One layer in one direction, with both biases.
struct Recurrent {
  int rank = 0;
  cudnnRNNMode_t cell{};
  cudnnMathType_t math{};
  int features = 0, units = 0;
  uint32_t flags = 0;
  cudnnDropoutDescriptor_t dropout = nullptr;
  cudnnRNNAlgo_t algorithm{};
};

// All of one length.
struct Sequences {
  int rank = 0;
  cudnnRNNDataLayout_t layout{};
  int steps = 0, count = 0, width = 0;
};

// The real cuDNN sets those that have a rank. Given an input and a convolution, it also works
// out the output's sizes.
struct Question {
  Tensor input{};
  Filter filter{};
  Convolution convolution{};
  Recurrent recurrent{};
  Sequences sequences{};
};

struct Reply {
  cudnnStatus_t status;
  Sizes output;
};

}  // namespace stand_in::cudnn

#endif
