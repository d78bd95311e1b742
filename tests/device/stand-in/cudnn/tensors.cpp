// The ops part's tensor, filter and dropout descriptors.
#include "cudnn/parts.h"

namespace stand_in::cudnn {

const Tensor& tensor_of(cudnnTensorDescriptor_t descriptor) {
  check_part_version(kBaked.cudnn.number());
  return described<Tensor>(descriptor);
}

void set_tensor(cudnnTensorDescriptor_t descriptor, const Tensor& tensor) {
  Descriptors<Tensor>::all().at(descriptor) = tensor;
}

const Filter& filter_of(cudnnFilterDescriptor_t descriptor) {
  return described<Filter>(descriptor);
}

void check_dropout(cudnnDropoutDescriptor_t descriptor) { described<Dropout>(descriptor); }

}  // namespace stand_in::cudnn

using namespace stand_in;
using namespace stand_in::cudnn;

cudnnStatus_t cudnnOpsVersionCheck() {
  return answer<cudnnStatus_t>(__func__, [] { check_part_version(kBaked.cudnn.number()); });
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* descriptor) {
  return create_descriptor<Tensor>(__func__, descriptor);
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t descriptor) {
  return destroy_descriptor<Tensor>(__func__, descriptor);
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t descriptor, cudnnDataType_t type,
                                         int rank, const int sizes[], const int strides[]) {
  return answer<cudnnStatus_t>(__func__, [&] {
    require_float(type);
    require(rank >= 3 && rank <= CUDNN_DIM_MAX, kUnsupported, "a tensor needs 3 to 8 dimensions");
    const Tensor tensor{rank, sizes_from(sizes, rank, 1, "a size is not positive"),
                        sizes_from(strides, rank, 1, "a stride is not positive")};
    require(span_of(tensor) <= INT32_MAX, kUnsupported, "a tensor spans 2^31 elements or more");
    confirm_with_real_cudnn({tensor});
    Descriptors<Tensor>::all().at(descriptor) = tensor;
  });
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* descriptor) {
  return create_descriptor<Filter>(__func__, descriptor);
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t descriptor) {
  return destroy_descriptor<Filter>(__func__, descriptor);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t descriptor, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int sizes[]) {
  return answer<cudnnStatus_t>(__func__, [&] {
    require_float(type);
    require(format == CUDNN_TENSOR_NCHW || format == CUDNN_TENSOR_NHWC, kBadParam,
            "unknown format");
    require(rank >= 4 && rank <= CUDNN_DIM_MAX, kUnsupported, "a filter needs 4 to 8 dimensions");
    const Filter filter{rank, format, sizes_from(sizes, rank, 1, "a size is not positive")};
    confirm_with_real_cudnn({{}, filter});
    Descriptors<Filter>::all().at(descriptor) = filter;
  });
}

cudnnStatus_t cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t* descriptor) {
  return create_descriptor<Dropout>(__func__, descriptor);
}

cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t descriptor) {
  return destroy_descriptor<Dropout>(__func__, descriptor);
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t descriptor, cudnnHandle_t handle,
                                        float rate, void* states, size_t /*bytes*/,
                                        unsigned long long /*seed*/) {
  return answer<cudnnStatus_t>(__func__, [&] {
    connection_of(handle);
    require(rate == 0 && states == nullptr, kUnsupported, "only a rate of 0 is modelled");
    Descriptors<Dropout>::all().at(descriptor) = {1};
  });
}
