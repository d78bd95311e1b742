// What cuDNN's parts share. The functions of this namespace are exported, for the other parts.
#ifndef STAND_IN_CUDNN_PARTS_H
#define STAND_IN_CUDNN_PARTS_H

#include "common/library.h"
#include "cudnn/descriptors.h"

namespace stand_in::cudnn {

constexpr int kBadParam = CUDNN_STATUS_BAD_PARAM;
constexpr int kUnsupported = CUDNN_STATUS_NOT_SUPPORTED;

// From the graph part.
const Connection& connection_of(cudnnHandle_t handle);
void check_part_version(int version);
void load_engines();
// Does nothing unless TNR_STAND_IN_REAL_CUDNN is set. `output` is the stand-in's own answer.
void confirm_with_real_cudnn(const Question& question, const Sizes& output = {});

// From the ops part.
const Tensor& tensor_of(cudnnTensorDescriptor_t descriptor);
void set_tensor(cudnnTensorDescriptor_t descriptor, const Tensor& tensor);
const Filter& filter_of(cudnnFilterDescriptor_t descriptor);
void check_dropout(cudnnDropoutDescriptor_t descriptor);

template <class T>
using Descriptors = Registry<T, kBadParam>;

template <class T, class Handle>
cudnnStatus_t create_descriptor(const char* function, Handle* handle) {
  return answer<cudnnStatus_t>(function, [&] {
    give(handle, reinterpret_cast<Handle>(Descriptors<T>::all().add()), kBadParam);
  });
}

template <class T>
cudnnStatus_t destroy_descriptor(const char* function, const void* handle) {
  return answer<cudnnStatus_t>(function, [&] {
    if (handle != nullptr) Descriptors<T>::all().remove(handle);
  });
}

template <class T>
const T& described(const void* handle) {
  const T& descriptor = Descriptors<T>::all().at(handle);
  require(descriptor.rank > 0, kBadParam, "a descriptor has not been set");
  return descriptor;
}

inline Sizes sizes_from(const int* values, int count, int least, const char* reason) {
  require(values != nullptr, kBadParam, "an array is null");
  Sizes sizes{};
  for (int i = 0; i < count; ++i) {
    require(values[i] >= least, kBadParam, reason);
    sizes[i] = values[i];
  }
  return sizes;
}

// The real cuDNN gives some refusals only when it is asked to run.
inline void refuse_if_asked(int algorithm) {
  require(number_setting("REFUSE_ALGORITHM", -1) != algorithm, CUDNN_STATUS_EXECUTION_FAILED, "");
}

inline void require_float(cudnnDataType_t type) {
  require(type == CUDNN_DATA_FLOAT, kUnsupported, "only float is modelled");
}

// The number of elements from a tensor's first to its last.
inline int64_t span_of(const Tensor& tensor) {
  int64_t span = 1;
  for (int i = 0; i < tensor.rank; ++i) span += int64_t{tensor.sizes[i] - 1} * tensor.strides[i];
  return span;
}

// The strides of a tensor with no gaps, with the channels first (NCHW) or last (NHWC).
inline Tensor packed(int rank, const Sizes& sizes, cudnnTensorFormat_t format) {
  Tensor tensor{rank, sizes, {}};
  int64_t stride = 1;
  const auto place = [&](int axis) {
    tensor.strides[axis] = static_cast<int>(stride);
    stride *= sizes[axis];
    require(stride <= INT32_MAX, kUnsupported, "a tensor has 2^31 elements or more");
  };
  if (format == CUDNN_TENSOR_NHWC) place(1);
  for (int axis = rank - 1; axis >= 2; --axis) place(axis);
  if (format != CUDNN_TENSOR_NHWC) place(1);
  place(0);
  return tensor;
}

inline bool is_packed(const Tensor& tensor, cudnnTensorFormat_t format) {
  const Tensor tight = packed(tensor.rank, tensor.sizes, format);
  for (int i = 0; i < tensor.rank; ++i) {
    if (tensor.sizes[i] > 1 && tensor.strides[i] != tight.strides[i]) return false;
  }
  return true;
}

// What a convolution asks of each tensor.
inline const Tensor& image_of(cudnnTensorDescriptor_t descriptor) {
  const Tensor& tensor = tensor_of(descriptor);
  require(tensor.rank == 4 || tensor.rank == 5, kBadParam, "a tensor must have 4 or 5 dimensions");
  require(is_packed(tensor, CUDNN_TENSOR_NHWC) || is_packed(tensor, CUDNN_TENSOR_NCHW),
          kUnsupported, "a tensor is neither packed NHWC nor packed NCHW");
  return tensor;
}

inline float* operand(const Connection& connection, const Tensor& tensor, const void* data) {
  connection.check_operand(data, span_of(tensor) * int64_t{sizeof(float)}, sizeof(float));
  return static_cast<float*>(const_cast<void*>(data));
}

// Scaling factors are floats when the data is.
struct Blend {
  Blend(const Connection& connection, const void* alpha_at, const void* beta_at)
      : alpha(connection.host_scalar<float>(alpha_at)),
        beta(connection.host_scalar<float>(beta_at)) {}

  void operator()(float& to, double value) const { blend(to, alpha, value, beta); }
  void operator()(float* to, const std::vector<double>& values) const {
    for (double value : values) (*this)(*to++, value);
  }

  float alpha, beta;
};

// Visits each position of a tensor's spatial axes, which are those from the third on.
template <class Visit>
void each_position(int rank, const Sizes& sizes, const Visit& visit) {
  Sizes at{};
  for (at[2] = 0; at[2] < sizes[2]; ++at[2]) {
    for (at[3] = 0; at[3] < sizes[3]; ++at[3]) {
      for (at[4] = 0; at[4] < (rank == 5 ? sizes[4] : 1); ++at[4]) visit(at);
    }
  }
}

// The offset of a spatial position in one image and channel, or -1 if it lies in the padding.
inline int64_t offset_of(const Tensor& tensor, const Sizes& at) {
  int64_t offset = 0;
  for (int i = 2; i < tensor.rank; ++i) {
    if (at[i] < 0 || at[i] >= tensor.sizes[i]) return -1;
    offset += int64_t{at[i]} * tensor.strides[i];
  }
  return offset;
}

inline int64_t plane_of(const Tensor& tensor, int64_t image, int64_t channel) {
  return image * tensor.strides[0] + channel * tensor.strides[1];
}

}  // namespace stand_in::cudnn

#endif
