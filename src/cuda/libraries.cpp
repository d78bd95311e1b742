#include "cuda/libraries.h"

#include <string_view>

#include "core/error.h"

namespace tnr::cuda {
namespace {

class Resolver {
 public:
  Resolver(const tnr_host& host, const char* library) : host_(host), library_(library) {}

  template <class Function>
  void bind(Function*& entry, const char* symbol) {
    entry = reinterpret_cast<Function*>(host_.find_symbol(host_.closure, library_, symbol));
    if (entry == nullptr && missing_ == nullptr) missing_ = symbol;
  }

  bool complete() const { return missing_ == nullptr; }

  void require() const {
    if (complete()) return;
    fail(ErrorKind::device, {"NVIDIA's ", library_, " library lacks the entry point ", missing_,
                             ".\nRun `tnr_doctor()` to see which file that is."});
  }

 private:
  const tnr_host& host_;
  const char* library_;
  const char* missing_ = nullptr;
};

#define TNR_BIND(name, suffix, result, parameters) resolver.bind(api.name, #name suffix);
#define TNR_RESOLVE(Api, library, functions)                                                  \
  Resolver resolve(const tnr_host& host, Api& api) { /* NOLINT(bugprone-macro-parentheses) */ \
    Resolver resolver(host, library);                                                         \
    functions(TNR_BIND) return resolver;                                                      \
  }

TNR_RESOLVE(DriverApi, "driver", TNR_DRIVER_FUNCTIONS)
TNR_RESOLVE(NvrtcApi, "nvrtc", TNR_NVRTC_FUNCTIONS)
TNR_RESOLVE(CublasApi, "cublas", TNR_CUBLAS_FUNCTIONS)
TNR_RESOLVE(CudnnApi, "cudnn", TNR_CUDNN_FUNCTIONS)
TNR_RESOLVE(NcclApi, "nccl", TNR_NCCL_FUNCTIONS)

#define TNR_SYMBOL(name, suffix, result, parameters) #name suffix,
const char* const kDriverSymbols[] = {TNR_DRIVER_FUNCTIONS(TNR_SYMBOL) nullptr};
const char* const kNvrtcSymbols[] = {TNR_NVRTC_FUNCTIONS(TNR_SYMBOL) nullptr};
const char* const kCublasSymbols[] = {TNR_CUBLAS_FUNCTIONS(TNR_SYMBOL) nullptr};
const char* const kCudnnSymbols[] = {TNR_CUDNN_FUNCTIONS(TNR_SYMBOL) nullptr};
const char* const kNcclSymbols[] = {TNR_NCCL_FUNCTIONS(TNR_SYMBOL) nullptr};
const char* const kNoSymbols[] = {nullptr};

}  // namespace

const char* const* entry_points(const char* library) {
  const std::string_view name = library;
  if (name == "driver") return kDriverSymbols;
  if (name == "nvrtc") return kNvrtcSymbols;
  if (name == "cublas") return kCublasSymbols;
  if (name == "nccl") return kNcclSymbols;
  return name == "cudnn" ? kCudnnSymbols : kNoSymbols;
}

std::shared_ptr<const Libraries> resolve_libraries(const tnr_host& host) {
  auto libraries = std::make_shared<Libraries>();
  resolve(host, libraries->driver).require();
  resolve(host, libraries->nvrtc).require();
  resolve(host, libraries->cublas).require();
  if (!resolve(host, libraries->cudnn.emplace()).complete()) libraries->cudnn.reset();
  if (host.cache_folder != nullptr) libraries->cache_folder = host.cache_folder;
  libraries->host = host;
  return libraries;
}

std::optional<NcclApi> Libraries::find_nccl() const {
  NcclApi nccl;
  if (!resolve(host, nccl).complete()) return std::nullopt;
  return nccl;
}

}  // namespace tnr::cuda
