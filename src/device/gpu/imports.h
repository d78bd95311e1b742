// Follows what a library needs from other files, without loading any. Windows says only "error 126"
// or "error 127" when a file or an entry point is missing, and never which.
#ifndef TNR_DEVICE_GPU_IMPORTS_H
#define TNR_DEVICE_GPU_IMPORTS_H

#include "device/gpu/diagnosis.h"

namespace tnr::gpu {

// Whether a needed name is that of a file that neither NVIDIA nor the system's loader supplies.
bool is_from_others(const std::string& name);
// The first file of this name that is for this kind of computer; empty where there is none.
std::string find_in(const Strings& folders, const std::string& name);

struct UnmetImport {
  std::string wanted_by;
  std::string name;      // of the file that it asks for
  std::string provider;  // the file that Windows would take; empty where there is none
  Strings entry_points;  // those that the provider lacks
};

struct LoaderView {
  Strings opened;       // files opened by full path, which then win over any of the same name
  Strings folders;      // searched after the library's own
  std::string windows;  // the folder of Windows' own files, whose imports are not followed
};

// Of a PE file and, in turn, the files that it needs.
std::vector<UnmetImport> unmet_imports(const std::string& path, const LoaderView& view);

}  // namespace tnr::gpu

#endif
