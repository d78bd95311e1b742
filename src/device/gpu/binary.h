// What a library's ELF or PE headers say, read without running it.
#ifndef TNR_DEVICE_GPU_BINARY_H
#define TNR_DEVICE_GPU_BINARY_H

#include "device/gpu/diagnosis.h"

namespace tnr::gpu {

// What a PE file takes by name from one other.
struct Import {
  std::string file;
  Strings entry_points;
};

struct Binary {
  std::string damage;        // such as "is empty"; the rest may be incomplete where there is any
  std::string architecture;  // such as "x86-64 Linux"
  std::string own_name;      // its SONAME, or its name in its export table
  Strings needed;
  std::vector<Import> imports;
  Strings exported;
  bool lists_exports = false;  // an ELF file without section headers does not

  bool fits_this_process() const;
  bool is_sound() const { return damage.empty() && fits_this_process(); }
};

Binary read_binary(const std::string& path);

// Empty on a system that NVIDIA does not serve.
std::string this_architecture();

}  // namespace tnr::gpu

#endif
