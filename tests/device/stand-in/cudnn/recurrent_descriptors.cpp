// The adv part's descriptors and sizes.
#include <algorithm>

#include "cudnn/recurrent.h"

using namespace stand_in;
using namespace stand_in::cudnn;

cudnnStatus_t cudnnAdvVersionCheck() {
  return answer<cudnnStatus_t>(__func__, [] { check_part_version(kBaked.cudnn.number()); });
}

cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* descriptor) {
  return create_descriptor<Recurrent>(__func__, descriptor);
}

cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t descriptor) {
  return destroy_descriptor<Recurrent>(__func__, descriptor);
}

cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t descriptor, cudnnRNNAlgo_t algorithm,
                                       cudnnRNNMode_t cell, cudnnRNNBiasMode_t biases,
                                       cudnnDirectionMode_t direction, cudnnRNNInputMode_t input,
                                       cudnnDataType_t type, cudnnDataType_t precision,
                                       cudnnMathType_t math, int32_t features, int32_t units,
                                       int32_t projection, int32_t layers,
                                       cudnnDropoutDescriptor_t dropout, uint32_t flags) {
  return answer<cudnnStatus_t>(__func__, [&] {
    require_float(type);
    require_float(precision);
    require(cell <= CUDNN_GRU && flags <= CUDNN_RNN_PADDED_IO_ENABLED, kBadParam,
            "unknown cell or flag");
    require(features > 0 && units > 0 && projection > 0 && layers > 0, kBadParam,
            "a size is not positive");
    require(
        algorithm == CUDNN_RNN_ALGO_STANDARD || algorithm == CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H,
        kUnsupported, "this algorithm is not modelled");
    require(biases == CUDNN_RNN_DOUBLE_BIAS && direction == CUDNN_UNIDIRECTIONAL &&
                input == CUDNN_LINEAR_INPUT && projection == units && layers == 1,
            kUnsupported, "only one plain layer with two biases is modelled");
    require(math == CUDNN_DEFAULT_MATH || math == CUDNN_FMA_MATH, kUnsupported,
            "this math type is not modelled");
    check_dropout(dropout);
    Question question;
    question.recurrent = {1, cell, math, features, units, flags, dropout, algorithm};
    confirm_with_real_cudnn(question);
    Descriptors<Recurrent>::all().at(descriptor) = question.recurrent;
  });
}

cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t* descriptor) {
  return create_descriptor<Sequences>(__func__, descriptor);
}

cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t descriptor) {
  return destroy_descriptor<Sequences>(__func__, descriptor);
}

cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t descriptor, cudnnDataType_t type,
                                        cudnnRNNDataLayout_t layout, int steps, int count,
                                        int width, const int lengths[], void* /*padding*/) {
  return answer<cudnnStatus_t>(__func__, [&] {
    require_float(type);
    require(layout <= CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, kBadParam, "unknown layout");
    require(steps > 0 && count > 0 && width > 0, kBadParam, "a size is not positive");
    require(lengths != nullptr, kBadParam, "an array is null");
    require(steps <= UINT16_MAX, kUnsupported, "");
    require(std::count(lengths, lengths + count, steps) == count, kUnsupported,
            "only sequences of full length are modelled");
    Question question;
    question.sequences = {3, layout, steps, count, width};
    confirm_with_real_cudnn(question);
    Descriptors<Sequences>::all().at(descriptor) = question.sequences;
  });
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                         size_t* bytes) {
  return answer<cudnnStatus_t>(__func__, [&] {
    connection_of(handle);
    give(bytes, Network(descriptor).weight_bytes(), kBadParam);
  });
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                      int32_t layer, size_t bytes, const void* space,
                                      int32_t linear, cudnnTensorDescriptor_t matrix_shape,
                                      void** matrix, cudnnTensorDescriptor_t bias_shape,
                                      void** bias) {
  return answer<cudnnStatus_t>(__func__, [&] {
    const Network net(descriptor);
    require(layer == 0 && linear >= 0 && linear < 2 * net.gates(), kBadParam, "no such layer");
    require(bytes >= net.weight_bytes(), kBadParam, "the weight space is too small");
    connection_of(handle).check_operand(space, static_cast<int64_t>(bytes), 16);
    auto* weights = static_cast<float*>(const_cast<void*>(space));
    const auto columns = static_cast<int>(net.columns(linear));
    set_tensor(matrix_shape, packed(3, {1, net.units, columns}, CUDNN_TENSOR_NCHW));
    set_tensor(bias_shape, packed(3, {1, net.units, 1}, CUDNN_TENSOR_NCHW));
    give(matrix, weights + net.matrix_at(linear), kBadParam);
    give(bias, weights + net.bias_at(linear), kBadParam);
  });
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                        cudnnForwardMode_t mode, cudnnRNNDataDescriptor_t x_desc,
                                        size_t* work_bytes, size_t* reserve_bytes) {
  return answer<cudnnStatus_t>(__func__, [&] {
    connection_of(handle);
    const Network net(descriptor);
    const Sequences& x = net.sequences(x_desc, net.features);
    give(work_bytes, net.work_bytes(x, mode), kBadParam);
    give(reserve_bytes, mode == CUDNN_FWD_MODE_TRAINING ? net.reserve_bytes(x) : 0, kBadParam);
  });
}
