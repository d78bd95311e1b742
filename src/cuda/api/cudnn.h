#ifndef TNR_CUDA_API_CUDNN_H
#define TNR_CUDA_API_CUDNN_H

#include "cuda/api/binding.h"

// clang-format off
#define TNR_CUDNN_CONSTANTS(X) \
  X(CUDNN_STATUS_SUCCESS, 0) \
  X(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, 4004) \
  X(CUDNN_DATA_FLOAT, 0) \
  X(CUDNN_TENSOR_NHWC, 1) \
  X(CUDNN_CROSS_CORRELATION, 1) \
  X(CUDNN_DEFAULT_MATH, 0) \
  X(CUDNN_TENSOR_OP_MATH, 1) \
  X(CUDNN_FMA_MATH, 3) \
  X(CUDNN_DETERMINISTIC, 1) \
  X(CUDNN_RNN_ALGO_STANDARD, 0) \
  X(CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H, 3) \
  X(CUDNN_RNN_RELU, 0) \
  X(CUDNN_RNN_TANH, 1) \
  X(CUDNN_LSTM, 2) \
  X(CUDNN_GRU, 3) \
  X(CUDNN_RNN_DOUBLE_BIAS, 2) \
  X(CUDNN_UNIDIRECTIONAL, 0) \
  X(CUDNN_LINEAR_INPUT, 0) \
  X(CUDNN_RNN_PADDED_IO_ENABLED, 1) \
  X(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, 0) \
  X(CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, 2) \
  X(CUDNN_FWD_MODE_INFERENCE, 0) \
  X(CUDNN_FWD_MODE_TRAINING, 1) \
  X(CUDNN_WGRAD_MODE_ADD, 0)

#define TNR_CUDNN_FUNCTIONS(X) \
  X(cudnnCreate, "", int, (Handle*)) \
  X(cudnnDestroy, "", int, (Handle)) \
  X(cudnnSetStream, "", int, (Handle, Handle)) \
  X(cudnnGetErrorString, "", const char*, (int)) \
  X(cudnnCreateTensorDescriptor, "", int, (Handle*)) \
  X(cudnnSetTensorNdDescriptor, "", int, (Handle, int, int, const int*, const int*)) \
  X(cudnnDestroyTensorDescriptor, "", int, (Handle)) \
  X(cudnnCreateFilterDescriptor, "", int, (Handle*)) \
  X(cudnnSetFilterNdDescriptor, "", int, (Handle, int, int, int, const int*)) \
  X(cudnnDestroyFilterDescriptor, "", int, (Handle)) \
  X(cudnnCreateConvolutionDescriptor, "", int, (Handle*)) \
  X(cudnnSetConvolutionNdDescriptor, "", int, \
    (Handle, int, const int*, const int*, const int*, int, int)) \
  X(cudnnSetConvolutionGroupCount, "", int, (Handle, int)) \
  X(cudnnSetConvolutionMathType, "", int, (Handle, int)) \
  X(cudnnDestroyConvolutionDescriptor, "", int, (Handle)) \
  X(cudnnGetConvolutionForwardAlgorithm_v7, "", int, TNR_RANK_ALGORITHMS) \
  X(cudnnGetConvolutionBackwardDataAlgorithm_v7, "", int, TNR_RANK_ALGORITHMS) \
  X(cudnnGetConvolutionBackwardFilterAlgorithm_v7, "", int, TNR_RANK_ALGORITHMS) \
  X(cudnnGetConvolutionForwardWorkspaceSize, "", int, TNR_SIZE_WORKSPACE) \
  X(cudnnGetConvolutionBackwardDataWorkspaceSize, "", int, TNR_SIZE_WORKSPACE) \
  X(cudnnGetConvolutionBackwardFilterWorkspaceSize, "", int, TNR_SIZE_WORKSPACE) \
  X(cudnnConvolutionForward, "", int, TNR_CONVOLVE) \
  X(cudnnConvolutionBackwardData, "", int, TNR_CONVOLVE) \
  X(cudnnConvolutionBackwardFilter, "", int, TNR_CONVOLVE) \
  X(cudnnCreateDropoutDescriptor, "", int, (Handle*)) \
  X(cudnnSetDropoutDescriptor, "", int, \
    (Handle, Handle, float, void*, size_t, unsigned long long)) \
  X(cudnnDestroyDropoutDescriptor, "", int, (Handle)) \
  X(cudnnCreateRNNDescriptor, "", int, (Handle*)) \
  X(cudnnSetRNNDescriptor_v8, "", int, \
    (Handle, int, int, int, int, int, int, int, int, int32_t, int32_t, int32_t, int32_t, Handle, \
     uint32_t)) \
  X(cudnnDestroyRNNDescriptor, "", int, (Handle)) \
  X(cudnnCreateRNNDataDescriptor, "", int, (Handle*)) \
  X(cudnnSetRNNDataDescriptor, "", int, (Handle, int, int, int, int, int, const int*, void*)) \
  X(cudnnDestroyRNNDataDescriptor, "", int, (Handle)) \
  X(cudnnGetRNNWeightSpaceSize, "", int, (Handle, Handle, size_t*)) \
  X(cudnnGetRNNWeightParams, "", int, \
    (Handle, Handle, int32_t, size_t, const void*, int32_t, Handle, void**, Handle, void**)) \
  X(cudnnGetRNNTempSpaceSizes, "", int, (Handle, Handle, int, Handle, size_t*, size_t*)) \
  X(cudnnRNNForward, "", int, \
    (Handle, Handle, int, const int32_t*, Handle, const void*, Handle, void*, Handle, const void*, \
     void*, Handle, const void*, void*, size_t, const void*, size_t, void*, size_t, void*)) \
  X(cudnnRNNBackwardData_v8, "", int, \
    (Handle, Handle, const int32_t*, Handle, const void*, const void*, Handle, void*, Handle, \
     const void*, const void*, void*, Handle, const void*, const void*, void*, size_t, \
     const void*, size_t, void*, size_t, void*)) \
  X(cudnnRNNBackwardWeights_v8, "", int, \
    (Handle, Handle, int, const int32_t*, Handle, const void*, Handle, const void*, Handle, \
     const void*, size_t, void*, size_t, void*, size_t, void*))

// The three passes of a convolution have one form: two operands, the settings, and the result.
#define TNR_RANK_ALGORITHMS (Handle, Handle, Handle, Handle, Handle, int, int*, RankedAlgorithm*)
#define TNR_SIZE_WORKSPACE (Handle, Handle, Handle, Handle, Handle, int, size_t*)
#define TNR_CONVOLVE \
  (Handle, const void*, Handle, const void*, Handle, const void*, Handle, int, void*, size_t, \
   const void*, Handle, void*)
// clang-format on

namespace tnr::cuda {

// cudnnConvolutionFwdAlgoPerf_t, and its twins for the backward passes.
struct RankedAlgorithm {
  int algo;
  int status;
  float time;
  size_t memory;
  int determinism;
  int mathType;
  int reserved[3];
};

TNR_CUDNN_CONSTANTS(TNR_DECLARE_CONSTANT)

struct CudnnApi {
  TNR_CUDNN_FUNCTIONS(TNR_DECLARE_FUNCTION)
};

}  // namespace tnr::cuda

#endif
