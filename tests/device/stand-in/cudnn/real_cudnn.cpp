// The program `real-cudnn CUDA_HOME`, which answers Questions on its standard input and output.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "cudnn/descriptors.h"

namespace {

using namespace stand_in::cudnn;

bool load_parts(const std::string& folder) {
  for (const char* part : {"graph", "ops", "cnn", "adv"}) {
    const std::string path = folder + "/libcudnn_" + part + ".so.9";
    if (dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr) return false;
  }
  return true;
}

// Calls a real function, unless an earlier one has failed.
#define STAND_IN_CALL(name, ...)            \
  if (reply.status == CUDNN_STATUS_SUCCESS) \
  reply.status = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, #name))(__VA_ARGS__)

class RealCudnn {
 public:
  RealCudnn() {
    Reply reply{};
    STAND_IN_CALL(cudnnCreateTensorDescriptor, &input_);
    STAND_IN_CALL(cudnnCreateFilterDescriptor, &filter_);
    STAND_IN_CALL(cudnnCreateConvolutionDescriptor, &convolution_);
    STAND_IN_CALL(cudnnCreateRNNDescriptor, &recurrent_);
    STAND_IN_CALL(cudnnCreateRNNDataDescriptor, &sequences_);
    if (reply.status != CUDNN_STATUS_SUCCESS) std::exit(1);
  }

  Reply answer(const Question& question) const {
    const auto& [x, w, c, r, s] = question;
    Reply reply{};
    if (x.rank > 0) {
      STAND_IN_CALL(cudnnSetTensorNdDescriptor, input_, CUDNN_DATA_FLOAT, x.rank, x.sizes.data(),
                    x.strides.data());
    }
    if (w.rank > 0) {
      STAND_IN_CALL(cudnnSetFilterNdDescriptor, filter_, CUDNN_DATA_FLOAT, w.format, w.rank,
                    w.sizes.data());
    }
    if (c.rank > 0) {
      STAND_IN_CALL(cudnnSetConvolutionNdDescriptor, convolution_, c.rank, c.padding.data(),
                    c.strides.data(), c.dilations.data(), c.mode, CUDNN_DATA_FLOAT);
      STAND_IN_CALL(cudnnSetConvolutionGroupCount, convolution_, c.groups);
      STAND_IN_CALL(cudnnSetConvolutionMathType, convolution_, c.math);
    }
    if (r.rank > 0) {
      // Setting a dropout descriptor needs a handle, and so a card.
      STAND_IN_CALL(cudnnSetRNNDescriptor_v8, recurrent_, r.algorithm, r.cell,
                    CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                    CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, r.math, r.features, r.units, r.units, 1,
                    nullptr, r.flags);
    }
    if (s.rank > 0) {
      const std::vector<int> lengths(s.count, s.steps);
      STAND_IN_CALL(cudnnSetRNNDataDescriptor, sequences_, CUDNN_DATA_FLOAT, s.layout, s.steps,
                    s.count, s.width, lengths.data(), nullptr);
    }
    if (x.rank > 0 && c.rank > 0) {
      STAND_IN_CALL(cudnnGetConvolutionNdForwardOutputDim, convolution_, input_, filter_, x.rank,
                    reply.output.data());
    }
    return reply;
  }

 private:
  cudnnTensorDescriptor_t input_ = nullptr;
  cudnnFilterDescriptor_t filter_ = nullptr;
  cudnnConvolutionDescriptor_t convolution_ = nullptr;
  cudnnRNNDescriptor_t recurrent_ = nullptr;
  cudnnRNNDataDescriptor_t sequences_ = nullptr;
};

}  // namespace

int main(int count, char** words) {
  if (count != 2) return 2;
  const std::string home = words[1];
  if (!load_parts(home + "/lib64") && !load_parts(home + "/lib")) return 1;
  const RealCudnn cudnn;
  for (Question question; read(STDIN_FILENO, &question, sizeof question) == sizeof question;) {
    const Reply reply = cudnn.answer(question);
    if (write(STDOUT_FILENO, &reply, sizeof reply) != sizeof reply) return 1;
  }
  return 0;
}
