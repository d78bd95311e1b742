#include "cuda/kernel_library.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/error.h"
#include "cuda/cubin_cache.h"
#include "cuda/embedded_sources.h"
#include "cuda/events.h"

namespace tnr::cuda {
namespace {

void check(const NvrtcApi& nvrtc, int result, const std::string& log = "") {
  if (result == kNVRTC_SUCCESS) return;
  constexpr size_t kMostOfLog = 600;
  fail(ErrorKind::device,
       {"NVRTC could not compile a GPU kernel (", nvrtc.nvrtcGetErrorString(result), ").\n",
        log.substr(0, kMostOfLog), log.empty() ? "" : "\n", "Run `tnr_doctor()`."});
}

class NvrtcProgram {
 public:
  NvrtcProgram(const NvrtcApi& nvrtc, const std::string& source) : nvrtc_(nvrtc) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const EmbeddedSource& header : embedded_sources()) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    check(nvrtc,
          nvrtc.nvrtcCreateProgram(&program_, source.c_str(), "tnr.cu",
                                   static_cast<int>(names.size()), texts.data(), names.data()));
  }
  NvrtcProgram(const NvrtcProgram&) = delete;
  NvrtcProgram& operator=(const NvrtcProgram&) = delete;
  ~NvrtcProgram() { nvrtc_.nvrtcDestroyProgram(&program_); }

  operator Handle() const { return program_; }

  std::string fetch(Pointer<int(Handle, size_t*)> measure, Pointer<int(Handle, char*)> copy) const {
    size_t size = 0;
    check(nvrtc_, measure(program_, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(nvrtc_, copy(program_, bytes.data()));
    return bytes;
  }

 private:
  const NvrtcApi& nvrtc_;
  Handle program_ = nullptr;
};

// A cubin also runs on later cards of its generation. Unlike PTX, it needs no driver as new as
// the compiler.
int target_for(const NvrtcApi& nvrtc, int capability) {
  int count = 0;
  check(nvrtc, nvrtc.nvrtcGetNumSupportedArchs(&count));
  std::vector<int> targets(count);
  check(nvrtc, nvrtc.nvrtcGetSupportedArchs(targets.data()));
  int best = 0;
  for (const int target : targets) {
    if (target / 10 == capability / 10 && target <= capability) best = std::max(best, target);
  }
  if (best == 0) {
    fail(ErrorKind::device,
         {"This NVRTC cannot compile for a GPU of compute capability ", capability / 10, ".",
          capability % 10, ".\nRun `tnr_doctor()` to see which CUDA suits it."});
  }
  return best;
}

uint64_t cache_key(const NvrtcApi& nvrtc, const std::string& source, int capability) {
  int major = 0;
  int minor = 0;
  check(nvrtc, nvrtc.nvrtcVersion(&major, &minor));
  uint64_t key = fingerprint(join({major, ".", minor, " ", capability, " ", source}));
  for (const EmbeddedSource& header : embedded_sources()) key = fingerprint(header.text, key);
  return key;
}

}  // namespace

std::string program_source(const std::vector<KernelName>& names) {
  std::string source =
      "template <class Arguments> Arguments argument_of(void (*)(const Arguments&));\n";
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string include = join({"#include \"cuda/kernels/", names[i].file, "\"\n"});
    if (source.find(include) == std::string::npos) source += include;
    const std::string function = "tnr::cuda::" + names[i].function;
    source += join({"extern \"C\" __global__ void entry", i, "(const decltype(argument_of(&",
                    function, ")) arguments) { ", function, "(arguments); }\n"});
  }
  return source;
}

std::string compile_to_cubin(const NvrtcApi& nvrtc, const std::string& source, int capability) {
  const std::string target = join({"--gpu-architecture=sm_", target_for(nvrtc, capability)});
  const std::array options{target.c_str(), "-default-device", "-std=c++17"};
  const NvrtcProgram program(nvrtc, source);
  const int result =
      nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (result != kNVRTC_SUCCESS) {
    const std::string log = program.fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
    check(nvrtc, result, log.substr(0, log.find('\0')));
  }
  return program.fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
}

KernelLibrary::~KernelLibrary() {
  for (Handle module : modules_) card_.driver().cuModuleUnload(module);
}

Handle KernelLibrary::load_module(const KernelName& name) {
  const std::string source = program_source({name});
  const Libraries& libraries = card_.libraries();
  const uint64_t key = cache_key(libraries.nvrtc, source, card_.capability());
  Handle module = nullptr;
  std::string cubin = read_cubin(libraries.cache_folder, key);
  if (cubin.empty() || card_.driver().cuModuleLoadData(&module, cubin.data()) != kCUDA_SUCCESS) {
    const auto start = std::chrono::steady_clock::now();
    cubin = compile_to_cubin(libraries.nvrtc, source, card_.capability());
    count_event("kernels_compiled", name.function);
    count_event("compile_ms", {},
                (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1));
    card_.check(card_.driver().cuModuleLoadData(&module, cubin.data()), "loading a kernel");
    write_cubin(libraries.cache_folder, key, cubin);
  }
  return modules_.emplace_back(module);
}

Handle KernelLibrary::function(const KernelName& name) {
  if (const auto found = functions_.find(name.function); found != functions_.end())
    return found->second;
  Handle function = nullptr;
  card_.check(card_.driver().cuModuleGetFunction(&function, load_module(name), "entry0"),
              "loading a kernel");
  return functions_[name.function] = function;
}

}  // namespace tnr::cuda
