// The cnn part: algorithms, their workspaces, and the entry points of the three passes.
#include "cudnn/convolution.h"

#include <algorithm>

namespace stand_in::cudnn {
namespace {

struct Algorithm {
  int number;
  size_t workspace;
  bool deterministic;
};

// Best first, with those that a caller must pass over at the top. Any other is unsupported.
std::vector<Algorithm> algorithms_for(Role result, const ConvolutionProblem& problem) {
  check_part_version(kBaked.cudnn.number());
  load_engines();
  const size_t huge = size_t{3} << 30;
  const size_t modest = 1024 + sizeof(float) * span_of(problem.tensors[kWeights]);
  if (result == kOutput) {
    return {{CUDNN_CONVOLUTION_FWD_ALGO_GEMM, huge, true},
            {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, modest, true},
            {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0, true}};
  }
  if (result == kInput) {
    return {{CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, huge, true},
            {CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, 0, false},
            {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, modest, true}};
  }
  return {{CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, huge, true},
          {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, 0, false},
          {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, modest, true}};
}

const Algorithm* find_algorithm(const std::vector<Algorithm>& among, int number) {
  const auto found = std::find_if(among.begin(), among.end(),
                                  [=](const Algorithm& each) { return each.number == number; });
  return found == among.end() ? nullptr : &*found;
}

// One call's descriptors, in the forward pass's order.
struct Pass {
  const char* name;
  Role result;
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t x;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t settings;
  cudnnTensorDescriptor_t y;

  ConvolutionProblem problem() const {
    connection_of(handle);
    return {x, w, settings, y};
  }

  Algorithm algorithm(const ConvolutionProblem& shapes, int number,
                      const char* if_unsupported) const {
    const std::vector<Algorithm> supported = algorithms_for(result, shapes);
    const Algorithm* found = find_algorithm(supported, number);
    require(found != nullptr, kUnsupported, if_unsupported);
    return *found;
  }
};

template <class Ranked>
cudnnStatus_t rank_algorithms(const Pass& pass, int known, int wanted, int* count, Ranked* ranked) {
  return answer<cudnnStatus_t>(pass.name, [&] {
    require(wanted > 0 && ranked != nullptr, kBadParam, "there is no room for results");
    const ConvolutionProblem problem = pass.problem();
    std::vector<Algorithm> all = algorithms_for(pass.result, problem);
    const int supported = static_cast<int>(all.size());
    for (int number = 0; number < known; ++number) {
      if (find_algorithm(all, number) == nullptr) all.push_back({number, 0, true});
    }
    give(count, std::min(wanted, known), kBadParam);
    for (int i = 0; i < *count; ++i) {
      ranked[i] = {static_cast<decltype(Ranked::algo)>(all[i].number),
                   i < supported ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
                   -1,
                   all[i].workspace,
                   all[i].deterministic ? CUDNN_DETERMINISTIC : CUDNN_NON_DETERMINISTIC,
                   problem.settings.math,
                   {}};
    }
  });
}

cudnnStatus_t size_workspace(const Pass& pass, int number, size_t* bytes) {
  return answer<cudnnStatus_t>(pass.name, [&] {
    give(bytes, pass.algorithm(pass.problem(), number, "").workspace, kBadParam);
  });
}

struct ConvolutionWork {
  ConvolutionProblem problem;
  Role result;
  std::array<float*, 3> data;
  Blend store;
  Algorithm algorithm;
  void* workspace;
  bool tf32, wrong;

  void operator()() const {
    // First, so that a workspace shared with an operand spoils the result.
    if (algorithm.workspace > 0)
      std::memset(workspace, 0xff, std::min<size_t>(algorithm.workspace, 1 << 20));
    std::array<std::vector<double>, 3> values;
    for (Role role : {kInput, kWeights, kOutput}) {
      values[role].resize(span_of(problem.tensors[role]), wrong ? 1 : 0);
      for (size_t i = 0; role != result && i < values[role].size(); ++i) {
        values[role][i] = tf32 ? rounded_to_tf32(data[role][i]) : data[role][i];
      }
    }
    problem.accumulate(result, values);
    if (!algorithm.deterministic) {
      static int runs = 0;
      const double drift = 1 + 2e-7 * (++runs % 7);
      for (double& value : values[result]) value *= drift;
    }
    store(data[result], values[result]);
  }

  bool result_overlaps(Role other) const {
    return other != result && data[other] < data[result] + span_of(problem.tensors[result]) &&
           data[result] < data[other] + span_of(problem.tensors[other]);
  }
};

cudnnStatus_t convolve(const Pass& pass, std::array<const void*, 3> given, const void* alpha,
                       const void* beta, int number, void* workspace, size_t workspace_bytes) {
  return answer<cudnnStatus_t>(pass.name, [&] {
    const Connection& connection = connection_of(pass.handle);
    const ConvolutionProblem problem = pass.problem();
    const Algorithm algorithm = pass.algorithm(problem, number, "the algorithm is not supported");
    refuse_if_asked(number);
    require(workspace_bytes >= algorithm.workspace, kBadParam, "the workspace is too small");
    if (workspace_bytes > 0)
      connection.check_operand(workspace, static_cast<int64_t>(workspace_bytes), 16);
    // Only CUDNN_FMA_MATH rules TF32 out.
    const bool tf32 = problem.settings.math != CUDNN_FMA_MATH && connection.has_tf32();
    ConvolutionWork work{problem,   pass.result, {},   Blend(connection, alpha, beta),
                         algorithm, workspace,   tf32, made_wrong("convolution")};
    for (Role role : {kInput, kWeights, kOutput}) {
      work.data[role] = operand(connection, problem.tensors[role], given[role]);
    }
    for (Role role : {kInput, kWeights, kOutput}) {
      require(!work.result_overlaps(role), kBadParam, "the result overlaps an operand");
    }
    connection.enqueue(pass.name, work);
  });
}

template <class Change>
cudnnStatus_t change_settings(const char* function, const void* descriptor, const Change& change) {
  return answer<cudnnStatus_t>(function, [&] {
    Convolution& settings = Descriptors<Convolution>::all().at(descriptor);
    Convolution changed = settings;
    change(changed);
    confirm_with_real_cudnn({{}, {}, changed});
    settings = changed;
  });
}

}  // namespace
}  // namespace stand_in::cudnn

using namespace stand_in;
using namespace stand_in::cudnn;

using TensorHandle = cudnnTensorDescriptor_t;
using FilterHandle = cudnnFilterDescriptor_t;
using Settings = cudnnConvolutionDescriptor_t;

cudnnStatus_t cudnnCnnVersionCheck() {
  return answer<cudnnStatus_t>(__func__, [] { check_part_version(kBaked.cudnn.number()); });
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(Settings* descriptor) {
  return create_descriptor<Convolution>(__func__, descriptor);
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(Settings descriptor) {
  return destroy_descriptor<Convolution>(__func__, descriptor);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(Settings descriptor, int rank, const int padding[],
                                              const int strides[], const int dilations[],
                                              cudnnConvolutionMode_t mode, cudnnDataType_t type) {
  return change_settings(__func__, descriptor, [&](Convolution& settings) {
    require_float(type);
    require(rank == 2 || rank == 3, kUnsupported, "convolution is over 2 or 3 dimensions");
    require(mode == CUDNN_CONVOLUTION || mode == CUDNN_CROSS_CORRELATION, kBadParam,
            "unknown mode");
    settings.rank = rank;
    settings.padding = sizes_from(padding, rank, 0, "padding is negative");
    settings.strides = sizes_from(strides, rank, 1, "a stride is not positive");
    settings.dilations = sizes_from(dilations, rank, 1, "a dilation is not positive");
    settings.mode = mode;
  });
}

cudnnStatus_t cudnnSetConvolutionGroupCount(Settings descriptor, int groups) {
  return change_settings(__func__, descriptor, [&](Convolution& settings) {
    require(groups > 0, kBadParam, "the group count is not positive");
    settings.groups = groups;
  });
}

cudnnStatus_t cudnnSetConvolutionMathType(Settings descriptor, cudnnMathType_t math) {
  return change_settings(__func__, descriptor, [&](Convolution& settings) {
    require(static_cast<unsigned>(math) <= CUDNN_FMA_MATH, kBadParam, "unknown math type");
    settings.math = math;
  });
}

// Each pass takes its two operands, the settings, then its result.
#define STAND_IN_PASS(Name, Short, known, role, A, a, B, b, Result, result)                       \
  cudnnStatus_t cudnnGetConvolution##Name##Algorithm_v7(                                          \
      cudnnHandle_t handle, A a, B b, Settings settings, Result result, int wanted, int* count,   \
      cudnnConvolution##Short##AlgoPerf_t* ranked) {                                              \
    return rank_algorithms({__func__, role, handle, x, w, settings, y}, known, wanted, count,     \
                           ranked);                                                               \
  }                                                                                               \
  cudnnStatus_t cudnnGetConvolution##Name##WorkspaceSize(                                         \
      cudnnHandle_t handle, A a, B b, Settings settings, Result result,                           \
      cudnnConvolution##Short##Algo_t algorithm, size_t* bytes) {                                 \
    return size_workspace({__func__, role, handle, x, w, settings, y}, algorithm, bytes);         \
  }                                                                                               \
  cudnnStatus_t cudnnConvolution##Name(                                                           \
      cudnnHandle_t handle, const void* alpha, A a, const void* a##_data, B b,                    \
      const void* b##_data, Settings settings, cudnnConvolution##Short##Algo_t algorithm,         \
      void* workspace, size_t bytes, const void* beta, Result result, void* result##_data) {      \
    return convolve({__func__, role, handle, x, w, settings, y}, {x_data, w_data, y_data}, alpha, \
                    beta, algorithm, workspace, bytes);                                           \
  }

STAND_IN_PASS(Forward, Fwd, CUDNN_CONVOLUTION_FWD_ALGO_COUNT, kOutput, TensorHandle, x,
              FilterHandle, w, TensorHandle, y)
STAND_IN_PASS(BackwardData, BwdData, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT, kInput, FilterHandle, w,
              TensorHandle, y, TensorHandle, x)
STAND_IN_PASS(BackwardFilter, BwdFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT, kWeights,
              TensorHandle, x, TensorHandle, y, FilterHandle, w)
