// Which of NVIDIA's files there are, going by their names. No file is opened.
#ifndef TNR_DEVICE_GPU_SURVEY_H
#define TNR_DEVICE_GPU_SURVEY_H

#include "device/gpu/names.h"
#include "device/gpu/text.h"

namespace tnr::gpu {

// One copy of a library: its main file and the parts that go with it.
struct Copy {
  std::string library, path;
  Strings parts;  // in the order in which to open them

  // Known once it has been examined.
  Strings dependencies;  // others' libraries that the loader would not find by itself
  Version version;
  Version built_as;               // from the name in its headers, which a renamed file keeps
  int cuda = -1;                  // the major version that it was built for
  std::vector<int> capabilities;  // those that NVRTC compiles for
  Strings missing;                // entry points
  Problems problems;

  Strings files() const;
  // What the library said, or else what its name does.
  Version best_version() const;
  std::string version_text() const;
};

struct Survey {
  Strings drivers;  // with the stubs among them, in the loader's order
  Strings folders;
  Strings pointed;  // the folders that the user gave
  std::vector<Copy> copies;
};

bool is_in_stubs(const std::string& path);
bool has_real_driver(const Strings& drivers);
Strings find_drivers(const Places& places);
Survey survey_files(const Places& places);

// Files in this process that the loader would take for one of `files`, and that are not.
Strings rivals_of(const Strings& files);

}  // namespace tnr::gpu

#endif
