// NVIDIA's file names and version numbers.
#ifndef TNR_DEVICE_GPU_NAMES_H
#define TNR_DEVICE_GPU_NAMES_H

#include "device/gpu/platform.h"

namespace tnr::gpu {

constexpr int kOldestCuda = 12;
constexpr int kNewestCuda = 13;
constexpr int kCudnnMajor = 9;
constexpr int kNcclMajor = 2, kOldestNcclMinor = 18;

// A number that is not known is -1.
struct Version {
  int major = -1, minor = -1, patch = -1;

  bool known() const { return major >= 0; }
  bool is_before(int other_major, int other_minor) const;
  std::string text() const;  // empty where it is not known
};

Version parse_version(const std::string& text);
// From the number that cuDNN, cuBLAS or NCCL gives. Each widened its encoding with one release.
Version decode_version(int64_t number, int first_wide_major);

struct FileName {
  std::string library;  // empty for a file that is not one of NVIDIA's five
  std::string part;     // "graph", "Lt", "builtins" and so on; empty for the main file
  Version version;
};

FileName parse_file_name(const std::string& path, bool windows = kWindows);
// Such as "libcudnn_ops.so.9".
std::string file_name_for(const FileName& name, bool windows = kWindows);
// The fullest version in the file's name, or in that of the file it links to.
Version version_by_name(const std::string& path);

// "cuDNN" for "cudnn".
std::string title_of(const std::string& library);

}  // namespace tnr::gpu

#endif
