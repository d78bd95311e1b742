#include <cublas_v2.h>
#include <cudnn.h>

#include <array>
#include <cmath>

#include "checks/check.h"

namespace checks {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;
using Four = std::array<int, 4>;

// The transpose of a 2 x 2 matrix, times a vector.
struct Gemm : Gpu {
  Gemm() {
    ok(cublasCreate(&handle));
    ok(cublasSetStream(handle, stream));
  }

  int run() const {
    return cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 1, 2, alpha, a, lda, b, 2, &kZero, c,
                       2);
  }

  Floats result() const {
    ok(run());
    return download(c, 2);
  }

  cublasHandle_t handle = nullptr;
  float* a = upload({1, 2, 3, 4});
  float* b = upload({4097, 1});
  float* c = allocate(2);
  const float* alpha = &kOne;
  int lda = 2;
};

cudnnTensorDescriptor_t nhwc(Four sizes) {
  const Four strides{sizes[1] * sizes[2] * sizes[3], 1, sizes[1] * sizes[3], sizes[1]};
  cudnnTensorDescriptor_t tensor = nullptr;
  ok(cudnnCreateTensorDescriptor(&tensor));
  ok(cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_FLOAT, 4, sizes.data(), strides.data()));
  return tensor;
}

// Two channels of width 3, and one filter of width 2.
struct Conv : Gpu {
  Conv() {
    const Four sizes{1, 2, 1, 2};
    const Four zeros{};
    const Four ones{1, 1};
    ok(cudnnCreate(&handle));
    ok(cudnnSetStream(handle, stream));
    ok(cudnnCreateFilterDescriptor(&filter));
    ok(cudnnSetFilterNdDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, 4, sizes.data()));
    ok(cudnnCreateConvolutionDescriptor(&settings));
    ok(cudnnSetConvolutionNdDescriptor(settings, 2, zeros.data(), ones.data(), ones.data(),
                                       CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  }

  int run(cudnnConvolutionFwdAlgo_t algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) const {
    return cudnnConvolutionForward(handle, &kOne, input, x, filter, w, settings, algorithm, nullptr,
                                   0, &kZero, output, y);
  }

  Floats result() const {
    ok(run());
    return download(y, 2);
  }

  cudnnHandle_t handle = nullptr;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t settings = nullptr;
  cudnnTensorDescriptor_t input = nhwc({1, 2, 1, 3}), output = nhwc({1, 1, 1, 2});
  float* x = upload({1, 2, 3, 4, 5, 4097});
  float* w = upload({1000, 100, 10, 1});
  float* y = allocate(2);
};

void check_convolution_gradients() {
  const Conv on;
  float* x = on.upload({1, 2, 3, 4, 5, 6});
  float* dy = on.upload({1, 2});
  float* result = on.allocate(6);
  ok(cudnnConvolutionBackwardData(on.handle, &kOne, on.filter, on.w, on.output, dy, on.settings,
                                  CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, on.allocate(512), 2048, &kZero,
                                  on.input, result));
  expect(on.download(result, 6) == Floats{1000, 100, 2010, 201, 20, 2});
  ok(cudnnConvolutionBackwardFilter(on.handle, &kOne, on.input, x, on.output, dy, on.settings,
                                    CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, on.allocate(512), 2048,
                                    &kZero, on.filter, result));
  expect(on.download(result, 4) == Floats{7, 10, 13, 16});
}

// clang-format off
const Check kLibraryChecks[] = {
  {"a product is column-major, and beta = 0 reads nothing", "", [] {
    const Gemm gemm;
    expect(gemm.result() == Floats{4099, 12295});
    ok(cublasSetMathMode(gemm.handle, CUBLAS_TF32_TENSOR_OP_MATH));
    expect(gemm.result() == Floats{4098, 12292});
    set("WRONG", "gemm");
    expect(gemm.result() == Floats{4099, 12293});
  }},
  {"a product on another stream is not waited for", "", [] {
    const Gemm gemm;
    ok(cublasSetStream(gemm.handle, nullptr));
    expect(std::isnan(gemm.result()[0]));
  }},
  {"a short leading dimension", "leading dimension", [] {
    Gemm gemm;
    gemm.lda = 1;
    expect(gemm.run() == CUBLAS_STATUS_INVALID_VALUE);
  }},
  {"a long leading dimension", "outside its allocation", [] {
    Gemm gemm;
    gemm.lda = 3;
    expect(gemm.run() == CUBLAS_STATUS_INVALID_VALUE);
  }},
  {"alpha on the device", "host memory", [] {
    Gemm gemm;
    gemm.alpha = gemm.a;
    expect(gemm.run() == CUBLAS_STATUS_INVALID_VALUE);
  }},
  {"a convolution uses TF32 unless told not to", "", [] {
    const Conv conv;
    expect(conv.result() == Floats{1234, 3450 + 4096});
    ok(cudnnSetConvolutionMathType(conv.settings, CUDNN_FMA_MATH));
    expect(conv.result() == Floats{1234, 3450 + 4097});
    set("WRONG", "convolution");
    expect(conv.result()[0] == 1235);
  }},
  {"algorithms", "workspace is too small", [] {
    const Conv conv;
    expect(conv.run(CUDNN_CONVOLUTION_FWD_ALGO_DIRECT) == CUDNN_STATUS_NOT_SUPPORTED);
    expect(conv.run(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM) == CUDNN_STATUS_BAD_PARAM);
  }},
  {"output sizes", "do not follow", [] {
    Conv conv;
    conv.output = nhwc({1, 1, 1, 1});
    expect(conv.run() == CUDNN_STATUS_BAD_PARAM);
  }},
  {"groups", "channels do not agree", [] {
    const Conv conv;
    ok(cudnnSetConvolutionGroupCount(conv.settings, 2));
    expect(conv.run() == CUDNN_STATUS_BAD_PARAM);
  }},
  {"a convolution's gradients", "", check_convolution_gradients},
  {"a real cuDNN that is not there", "cannot be loaded", [] {
    set("REAL_CUDNN", "0");
    const Conv conv;
    set("REAL_CUDNN", "1");
    setenv("CUDA_HOME", "/nonexistent", 1);
    expect(conv.run() == CUDNN_STATUS_INTERNAL_ERROR);
  }},
};
// clang-format on

}  // namespace
}  // namespace checks
