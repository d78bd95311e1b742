#include "device/gpu/requirements.h"

#include "core/error.h"

namespace tnr::gpu {
namespace {

bool is_supported(const std::string& library, const Version& version) {
  if (library == "cudnn") return version.major == kCudnnMajor;
  if (library == "nccl") {
    return version.major == kNcclMajor && !version.is_before(kNcclMajor, kOldestNcclMinor);
  }
  return version.major >= kOldestCuda && version.major <= kNewestCuda;
}

}  // namespace

Strings absent_parts(const Copy& copy, const Strings& wanted) {
  Strings present, absent;
  for (const std::string& path : copy.parts) present.push_back(parse_file_name(path).part);
  for (const std::string& part : wanted) {
    if (!is_among(part, present))
      absent.push_back(file_name_for({copy.library, part, copy.best_version()}));
  }
  return absent;
}

Problems version_problems(const Copy& copy) {
  const Version version = copy.best_version();
  return !version.known() || is_supported(copy.library, version)
             ? Problems{}
             : Problems{problem::wrong_version(copy)};
}

Problems part_problems(const Copy& copy) {
  const auto lacking = [&](const char* code, const Strings& wanted) {
    const Strings absent = absent_parts(copy, wanted);
    return absent.empty() ? Problems{} : Problems{problem::parts_missing(copy, code, absent)};
  };
  if (copy.library == "nvrtc") return lacking(code::kBuiltinsMissing, {"builtins"});
  if (copy.library == "cublas") return lacking(code::kCublasLtMissing, {"Lt"});
  if (copy.library == "nccl") return {};
  // Those that every release of cuDNN 9 has and tnr's calls reach. Any others are opened too.
  const char* const engines = "engines_precompiled engines_runtime_compiled heuristic";
  if (absent_parts(copy, {"graph", "ops", "cnn", "adv"}).empty()) {
    return lacking(code::kCudnnEnginesMissing, split(engines, ' '));
  }
  return lacking(code::kCudnnPartsMissing, split(join({"graph ops cnn adv ", engines}), ' '));
}

}  // namespace tnr::gpu
