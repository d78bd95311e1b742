// Each problem's wording: its cause, and its fix on this operating system.
#ifndef TNR_DEVICE_GPU_PROBLEMS_H
#define TNR_DEVICE_GPU_PROBLEMS_H

#include "device/gpu/binary.h"
#include "device/gpu/codes.h"
#include "device/gpu/imports.h"
#include "device/gpu/prober.h"
#include "device/gpu/survey.h"

namespace tnr::gpu {

// What suits this driver and these cards, which is known only once a set has been chosen.
struct Suitable {
  int cuda = kNewestCuda;
  bool has_old_card = false;
};

// Stands in a fix for the steps that install the problem's library, until complete_fix().
constexpr const char* kInstallSteps = "{install}";
void complete_fix(Problem& problem, const Suitable& suitable);

// "9.x", "CUDA 12 or 13" and so on.
std::string needed_version(const std::string& library);
// "cuda:0 (NVIDIA T4, compute capability 7.5)"
std::string describe_card(const Card& card, size_t index);

namespace problem {

// problems_driver.cpp
Problem driver_missing();
Problem driver_stub(const std::string& path);
Problem driver_too_old(const Copy& driver, int cuda);
// From what cuInit returned.
Problem driver_refuses(const Copy& driver, int status);
Problem no_device(const Copy& driver);
Problem driver_off_path(const std::string& driver);
Problem forked(const std::string& driver);
Problem gpu_too_old(const Copy& copy, const Card& card, size_t index, int least);
Problem gpu_too_new(const Copy& copy, const Card& card, size_t index);
Problem compiler_too_new(const Copy& nvrtc, const Copy& driver);

// problems_library.cpp
Problem not_found(const std::string& library);
Problem wrong_version(const Copy& copy);
Problem cuda_mixed(const Copy& nvrtc, const Copy& cublas);
Problem cudnn_other_cuda(const Copy& cudnn, int cuda);
Problem entry_points_missing(const Copy& copy);
Problem parts_missing(const Copy& copy, const char* code, const Strings& names);
// `found` says how the part differs from the rest.
Problem parts_differ(const Copy& copy, const std::string& part, const std::string& found);
Problem already_loaded(const Copy& copy, const Copy& rival);
Problem nccl_too_new(const Copy& nccl, const Copy& driver);
Problem started_without(const Library& library);

// problems_file.cpp; `library` may be "tnr" too.
Problem bad_file(const std::string& library, const std::string& path, const Binary& binary);
// `path` is another maker's file, which `wanted_by` needs.
Problem bad_dependency(const std::string& library, const std::string& wanted_by,
                       const std::string& path, const Binary& binary);
Problem dependency_missing(const std::string& library, const std::string& path,
                           const Strings& names);
Problem import_missing(const std::string& library, const UnmetImport& unmet);
Problem load_failed(const std::string& library, const std::string& path, const std::string& reason);
// From a crash, a hang or an error.
Problem probe_failed(const std::string& library, const ProbeResult& result);
Problem built_without_cuda();
Problem backend_missing(const std::string& path);
Problem backend_stale(const std::string& path, const std::string& reason);

}  // namespace problem

}  // namespace tnr::gpu

#endif
