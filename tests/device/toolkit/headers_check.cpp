// Compiles only if every prototype, symbol name and constant in src/cuda/api agrees with NVIDIA's
// headers.
#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>
#include <nccl.h>
#include <nvrtc.h>

#include <string_view>
#include <type_traits>

#include "cuda/libraries.h"

namespace tnr::cuda {
namespace {

// A type as tnr declares it: enumerations are int, and opaque objects are alike.
template <class T, class = void>
struct Plain {
  using Type = std::conditional_t<std::is_class_v<T>, Opaque, T>;
};
template <class T>
using PlainType = typename Plain<T>::Type;

template <class T>
struct Plain<T, std::enable_if_t<std::is_enum_v<T> && !std::is_const_v<T>>> {
  static_assert(sizeof(T) == sizeof(int));
  using Type = int;
};
template <class T>
struct Plain<const T> {
  using Type = const PlainType<T>;
};
template <class T>
struct Plain<T*> {
  using Type = PlainType<T>*;
};
template <class Result, class... Parameters>
struct Plain<Result(Parameters...)> {
  using Type = PlainType<Result>(PlainType<Parameters>...);
};

#define TNR_CHECK_FIELD(Real, field)                                         \
  static_assert(offsetof(Real, field) == offsetof(RankedAlgorithm, field) && \
                sizeof(Real::field) == sizeof(RankedAlgorithm::field))

template <class Real>
struct PlainRanking {
  static_assert(sizeof(Real) == sizeof(RankedAlgorithm));
  TNR_CHECK_FIELD(Real, algo);
  TNR_CHECK_FIELD(Real, status);
  TNR_CHECK_FIELD(Real, memory);
  TNR_CHECK_FIELD(Real, determinism);
  TNR_CHECK_FIELD(Real, mathType);
  using Type = RankedAlgorithm;
};
template <>
struct Plain<cudnnConvolutionFwdAlgoPerf_t> : PlainRanking<cudnnConvolutionFwdAlgoPerf_t> {};
template <>
struct Plain<cudnnConvolutionBwdDataAlgoPerf_t> : PlainRanking<cudnnConvolutionBwdDataAlgoPerf_t> {
};
template <>
struct Plain<cudnnConvolutionBwdFilterAlgoPerf_t>
    : PlainRanking<cudnnConvolutionBwdFilterAlgoPerf_t> {};

template <>
struct Plain<ncclUniqueId> {
  static_assert(sizeof(ncclUniqueId) == sizeof(tnr_peers_id));
  using Type = tnr_peers_id;
};

// tnr's is the start of the real one, with the same defaults.
template <>
struct Plain<ncclConfig_t> {
  using Type = NcclConfig;
};
constexpr ncclConfig_t kRealConfig = NCCL_CONFIG_INITIALIZER;
#define TNR_CHECK_SETTING(field)                                                              \
  static_assert(offsetof(ncclConfig_t, field) == offsetof(NcclConfig, field) &&               \
                std::is_same_v<decltype(ncclConfig_t::field), decltype(NcclConfig::field)> && \
                kRealConfig.field == NcclConfig().field)
static_assert(offsetof(ncclConfig_t, size) == 0 && sizeof(NcclConfig) <= kRealConfig.size);
static_assert(offsetof(ncclConfig_t, version) == offsetof(NcclConfig, version) &&
              NcclConfig().version == NCCL_VERSION(2, 18, 0));
TNR_CHECK_SETTING(magic);
TNR_CHECK_SETTING(blocking);
TNR_CHECK_SETTING(cgaClusterSize);
TNR_CHECK_SETTING(minCTAs);
TNR_CHECK_SETTING(maxCTAs);
TNR_CHECK_SETTING(netName);
TNR_CHECK_SETTING(splitShare);
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 26, 0)
TNR_CHECK_SETTING(trafficClass);
#endif

// The headers turn a function's name into its exported symbol by a macro.
#define TNR_EXPANDED(name) #name
#define TNR_CHECK_FUNCTION(name, suffix, result, parameters)           \
  static_assert(std::string_view(TNR_EXPANDED(name)) == #name suffix); \
  static_assert(std::is_same_v<PlainType<decltype(::name)>, result parameters>, #name);
#define TNR_CHECK_CONSTANT(name, value) static_assert(k##name == static_cast<int>(name));

TNR_DRIVER_FUNCTIONS(TNR_CHECK_FUNCTION)
TNR_NVRTC_FUNCTIONS(TNR_CHECK_FUNCTION)
TNR_CUBLAS_FUNCTIONS(TNR_CHECK_FUNCTION)
TNR_CUDNN_FUNCTIONS(TNR_CHECK_FUNCTION)
TNR_NCCL_FUNCTIONS(TNR_CHECK_FUNCTION)

TNR_DRIVER_CONSTANTS(TNR_CHECK_CONSTANT)
TNR_NVRTC_CONSTANTS(TNR_CHECK_CONSTANT)
TNR_CUBLAS_CONSTANTS(TNR_CHECK_CONSTANT)
TNR_CUDNN_CONSTANTS(TNR_CHECK_CONSTANT)
TNR_NCCL_CONSTANTS(TNR_CHECK_CONSTANT)

}  // namespace
}  // namespace tnr::cuda
