// Asks the libraries about themselves. Any function may be absent, as in an old release.
#include "probe/jobs.h"

#include <array>

#include "core/error.h"
#include "device/gpu/loader.h"
#include "device/gpu/names.h"

namespace tnr::gpu {
namespace {

constexpr int kMostCards = 256;
constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;

// A number that a function writes through its last argument; `absent` where it fails.
template <class Number, class... Arguments>
Number ask(void* library, const char* name, Number absent, Arguments... arguments) {
  Number number = absent;
  const auto get = function_in<int(Arguments..., Number*)>(library, name);
  return get != nullptr && get(arguments..., &number) == 0 ? number : absent;
}

int64_t returned_by(void* library, const char* name) {
  const auto get = function_in<size_t()>(library, name);
  return get != nullptr ? static_cast<int32_t>(get()) : 0;
}

void say_card(void* driver, int index) {
  const auto get = function_in<int(int*, int)>(driver, "cuDeviceGet");
  const auto get_name = function_in<int(char*, int, int)>(driver, "cuDeviceGetName");
  const auto get_memory = function_in<int(size_t*, int)>(driver, "cuDeviceTotalMem_v2");
  const auto get_attribute = function_in<int(int*, int, int)>(driver, "cuDeviceGetAttribute");
  int card = index, major = 0, minor = 0;
  size_t bytes = 0;
  std::array<char, 256> name{};
  if (get != nullptr) get(&card, index);
  if (get_name != nullptr) get_name(name.data(), name.size() - 1, card);
  if (get_memory != nullptr) get_memory(&bytes, card);
  if (get_attribute != nullptr) {
    get_attribute(&major, kCapabilityMajor, card);
    get_attribute(&minor, kCapabilityMinor, card);
  }
  say({"card", name[0] != '\0' ? name.data() : "NVIDIA GPU", join({major * 10 + minor}),
       join({bytes})});
}

Version ask_nvrtc(void* library) {
  Version version;
  const auto get = function_in<int(int*, int*)>(library, "nvrtcVersion");
  if (get == nullptr || get(&version.major, &version.minor) != 0) return {};
  const int count = ask(library, "nvrtcGetNumSupportedArchs", 0);
  const auto list = function_in<int(int*)>(library, "nvrtcGetSupportedArchs");
  std::array<int, 256> capabilities{};
  if (count > 0 && count <= 256 && list != nullptr && list(capabilities.data()) == 0) {
    for (int i = 0; i < count; ++i) say({"capability", join({capabilities[i]})});
  }
  return version;
}

Version ask_cublas(void* library) {
  const auto property = [&](int which) { return ask(library, "cublasGetProperty", -1, which); };
  if (property(0) > 0) return {property(0), property(1), property(2)};
  int64_t number = ask(library, "cublasGetVersion_v2", 0, static_cast<void*>(nullptr));
  if (number == 0) number = ask(library, "cublasGetVersion", 0);
  if (number == 0 && find_symbol(library, "cublasCreate_v2") == nullptr) {
    number = returned_by(library, "cublasLtGetVersion");
  }
  return decode_version(number, 11);
}

Version ask_cudnn(void* library) {
  return decode_version(returned_by(library, "cudnnGetVersion"), 9);
}

Version ask_nccl(void* library) { return decode_version(ask(library, "ncclGetVersion", 0), 2); }

// Each of cuDNN's main parts can tell whether it belongs with those that it has loaded.
void check_cudnn_part(void* library, const std::string& file) {
  const std::string part = parse_file_name(file).part;
  const int64_t cuda =
      part == "graph" || part.empty() ? returned_by(library, "cudnnGetCudartVersion") : 0;
  if (cuda > 0) say({"cuda", join({cuda / 1000})});
  if (part != "ops" && part != "cnn" && part != "adv") return;
  const std::string name = "cudnn" + (static_cast<char>(part[0] - 'a' + 'A') + part.substr(1));
  if (returned_by(library, (name + "VersionCheck").c_str()) != 0) say({"mismatch", file});
}

}  // namespace

void ask_backend(const std::string& file) {
  announce(kLoading, file);
  const tnr_backend& backend = open_backend(file);
  for (const char* library : {"driver", "nvrtc", "cublas", "cudnn", "nccl"}) {
    const char* const* names = backend.entry_points(library);
    for (; names != nullptr && *names != nullptr; ++names) say({"needs", library, *names});
  }
}

void ask_driver(const std::string& file) {
  announce(kLoading, file);
  void* driver = must_open(file);
  announce(kAsking, file);
  const int cuda = ask(driver, "cuDriverGetVersion", 0);
  if (cuda > 0) say({"version", Version{cuda / 1000, cuda % 1000 / 10}.text()});
  const auto start = function_in<int(unsigned)>(driver, "cuInit");
  if (start == nullptr) return;
  announce(kStarting, file, kStartSeconds);
  const int status = start(0);
  say({"status", join({status})});
  const int cards = status == 0 ? ask(driver, "cuDeviceGetCount", 0) : 0;
  for (int i = 0; i < cards && i < kMostCards; ++i) say_card(driver, i);
}

void ask_versions(const std::string& library, const Strings& files) {
  for (const std::string& file : files) {
    announce(kLoading, file);
    std::string reason;
    void* handle = open_library(file, reason);
    if (handle == nullptr) say({"unloadable", file, reason});
    if (handle == nullptr || parse_file_name(file).library != library) continue;
    announce(kAsking, file);
    const auto ask_version = library == "nvrtc"    ? ask_nvrtc
                             : library == "cublas" ? ask_cublas
                             : library == "nccl"   ? ask_nccl
                                                   : ask_cudnn;
    const Version version = ask_version(handle);
    // A part that was borrowed from another copy may have given that answer.
    say_mapped_files();
    if (version.major > 0) say({"version", file, version.text()});
    if (library == "cudnn") check_cudnn_part(handle, file);
  }
}

}  // namespace tnr::gpu
