#include "device/gpu/names.h"

#include "core/error.h"
#include "device/gpu/files.h"
#include "device/gpu/text.h"

namespace tnr::gpu {
namespace {

bool is_number(const std::string& text) {
  return !text.empty() && text.size() < 7 &&
         text.find_first_not_of("0123456789") == std::string::npos;
}

FileName from_stem(const std::string& stem, const Version& version) {
  if (stem == "cuda") return {"driver", "", version};
  if (stem == "nvrtc" || stem == "cublas" || stem == "cudnn" || stem == "nccl")
    return {stem, "", version};
  if (stem == "nvrtc-builtins") return {"nvrtc", "builtins", version};
  if (stem == "cublasLt" || stem == "cublaslt") return {"cublas", "Lt", version};
  const bool is_part = starts_with(stem, "cudnn_") && stem.size() > 6 && !contains(stem, ".");
  return is_part ? FileName{"cudnn", stem.substr(6), version} : FileName{};
}

// libcudnn_ops.so.9.1.0
FileName parse_posix_name(const std::string& name) {
  if (!starts_with(name, "lib")) return {};
  if (ends_with(name, ".so")) return from_stem(name.substr(3, name.size() - 6), {});
  const size_t end = name.find(".so.");
  if (end == std::string::npos) return {};
  const Version version = parse_version(name.substr(end + 4));
  return version.known() ? from_stem(name.substr(3, end - 3), version) : FileName{};
}

// cudnn_ops64_9.dll; nvrtc64_120_0.dll, where 120 is 12.0
FileName parse_windows_name(const std::string& name) {
  if (name == "nvcuda.dll") return {"driver", "", {}};
  const size_t end = name.find("64_");
  if (end == std::string::npos || !ends_with(name, ".dll")) return {};
  const Strings numbers = split(name.substr(end + 3, name.size() - end - 7), '_');
  if (!is_number(numbers.front()) || !is_number(numbers.back())) return {};
  const int number = static_cast<int>(number_in(numbers[0]));
  return from_stem(name.substr(0, end),
                   number < 60 ? Version{number} : Version{number / 10, number % 10});
}

}  // namespace

bool Version::is_before(int other_major, int other_minor) const {
  return major < other_major || (major == other_major && minor >= 0 && minor < other_minor);
}

std::string Version::text() const {
  Strings numbers;
  for (const int number : {major, minor, patch}) {
    if (number >= 0) numbers.push_back(join({number}));
  }
  return joined(numbers, ".");
}

Version parse_version(const std::string& text) {
  const Strings numbers = split(text, '.');
  for (const std::string& number : numbers) {
    if (!is_number(number)) return {};
  }
  const auto at = [&](size_t i) {
    return i < numbers.size() ? static_cast<int>(number_in(numbers[i])) : -1;
  };
  return {at(0), at(1), at(2)};
}

Version decode_version(int64_t number, int first_wide_major) {
  if (number < 1000 || number > 9999999) return {};
  const int value = static_cast<int>(number);
  const int unit = value >= first_wide_major * 10000 ? 10000 : 1000;
  return {value / unit, value % unit / 100, value % 100};
}

FileName parse_file_name(const std::string& path, bool windows) {
  return windows ? parse_windows_name(lower_case(file_name_of(path)))
                 : parse_posix_name(file_name_of(path));
}

std::string file_name_for(const FileName& name, bool windows) {
  if (name.library == "driver") return windows ? "nvcuda.dll" : "libcuda.so.1";
  const bool is_nvrtc = name.library == "nvrtc";
  const char* joint = name.part.empty() || name.part == "Lt" ? "" : is_nvrtc ? "-" : "_";
  const std::string stem = join({name.library, joint, name.part});
  const bool has_minor = name.part == "builtins" && name.version.minor >= 0;
  const std::string minor = has_minor ? join({windows ? "" : ".", name.version.minor}) : "";
  if (!windows) return join({"lib", stem, ".so.", name.version.major, minor});
  return join({stem, "64_", name.version.major, is_nvrtc && !has_minor ? "0_0" : minor, ".dll"});
}

Version version_by_name(const std::string& path) {
  const Version target = parse_file_name(real_path(path)).version;
  return target.known() ? target : parse_file_name(path).version;
}

std::string title_of(const std::string& library) {
  if (library == "driver") return "NVIDIA's driver";
  if (library == "nvrtc") return "NVRTC";
  if (library == "cublas") return "cuBLAS";
  if (library == "nccl") return "NCCL";
  return library == "cudnn" ? "cuDNN" : library;
}

}  // namespace tnr::gpu
