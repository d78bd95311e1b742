// The ops part's tensor and filter descriptors.
#include "cudnn/parts.h"

namespace stand_in::cudnn {

const Tensor& tensor_of(cudnnTensorDescriptor_t descriptor) {
  check_part_version(kBaked.cudnn.number());
  return described<Tensor>(descriptor);
}

const Filter& filter_of(cudnnFilterDescriptor_t descriptor) {
  return described<Filter>(descriptor);
}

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
    require(rank >= 4 && rank <= CUDNN_DIM_MAX, kUnsupported, "a tensor needs 4 to 8 dimensions");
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
