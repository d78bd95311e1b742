#include "device/gpu/survey.h"

#include <map>

#include "core/error.h"
#include "device/gpu/files.h"
#include "device/gpu/search.h"

namespace tnr::gpu {
namespace {

// Sorts "libcudnn.so.9" before "libcudnn.so.8", and both before their other names.
std::string preference_of(const std::string& name, const Version& version) {
  const size_t length = version.known() ? name.size() : 999;
  return join({1000 + length, 2000000 - version.major, name});
}

Strings nvidia_files_in(const std::string& folder) {
  std::map<std::string, std::string> sorted;
  for (const std::string& name : list_folder(folder)) {
    const FileName parsed = parse_file_name(name);
    if (parsed.library.empty() || parsed.library == "driver") continue;
    const std::string path = join({folder, "/", name});
    if (!is_in_stubs(path)) sorted[preference_of(name, parsed.version)] = path;
  }
  Strings paths;
  for (const auto& entry : sorted) paths.push_back(entry.second);
  return paths;
}

bool has_main_file(const Strings& files, const std::string& library) {
  for (const std::string& path : files) {
    const FileName name = parse_file_name(path);
    if (name.library == library && name.part.empty()) return true;
  }
  return false;
}

// cuDNN's other parts link to these two.
const char* rank_of(const std::string& part) {
  return part == "graph" ? "0" : part == "ops" || part == "ops_infer" ? "1" : "2";
}

// One file for each part: the first with the main file's own version, or else the first. NVRTC's
// builtins are all kept, since only NVRTC can say which it wants.
void add_parts(const Copy& copy, const Strings& files, std::map<std::string, std::string>& parts) {
  const Version wanted = version_by_name(copy.path);
  const int named_major = parse_file_name(copy.path).version.major;
  for (const bool exactly : {true, false}) {
    for (const std::string& path : files) {
      const FileName name = parse_file_name(path);
      if (name.library != copy.library || name.part.empty()) continue;
      const Version version = version_by_name(path);
      if (exactly && version.text() != wanted.text()) continue;
      if (version.major != wanted.major && name.version.major != named_major) continue;
      if (!name.version.known() && named_major >= 0) continue;
      parts.emplace(
          join({rank_of(name.part), name.part, name.part == "builtins" ? version.minor : 0}), path);
    }
  }
}

// Parts come from the main file's folder, or from one that has no main file of its own.
Strings parts_of(const Copy& copy, const Strings& beside, const Rows& listings) {
  std::map<std::string, std::string> parts;
  add_parts(copy, beside, parts);
  for (const Strings& files : listings) {
    if (parts.empty() && !has_main_file(files, copy.library)) add_parts(copy, files, parts);
  }
  Strings paths;
  for (const auto& part : parts) paths.push_back(part.second);
  return paths;
}

}  // namespace

Strings Copy::files() const {
  Strings all = dependencies;
  for (const std::string& part : parts) all.push_back(part);
  all.push_back(path);
  return all;
}

Version Copy::best_version() const {
  if (version.known()) return version;
  const Version named = version_by_name(path);
  return built_as.known() && built_as.major != named.major ? built_as : named;
}

std::string Copy::version_text() const {
  if (version.known()) return version.text();
  const Version named = library == "driver" ? Version{} : best_version();
  if (!named.known()) return "unknown";
  return named.text() + (named.major == version_by_name(path).major ? " (by its name)" : "");
}

bool is_in_stubs(const std::string& path) {
  return ends_with(folder_of(path), "/stubs") || ends_with(folder_of(real_path(path)), "/stubs");
}

bool has_real_driver(const Strings& drivers) {
  for (const std::string& path : drivers) {
    if (!is_in_stubs(path)) return true;
  }
  return false;
}

Strings find_drivers(const Places& places) {
  Strings drivers;
  const auto add = [&](const std::string& path) {
    if (file_info(path).is_file && !is_same_as_any(path, drivers)) drivers.push_back(path);
  };
  for (const std::string& path : loaded_libraries()) {
    if (parse_file_name(path).library == "driver") add(path);
  }
  for (const std::string& folder : driver_folders(places)) {
    add(join({folder, "/", file_name_for({"driver", "", {}})}));
  }
  if (!kWindows && !has_real_driver(drivers)) {
    for (const std::string& path : drivers_in_loader_cache("/etc/ld.so.cache")) add(path);
  }
  return drivers;
}

Survey survey_files(const Places& places) {
  Survey survey{find_drivers(places), library_folders(places), pointed_folders(places), {}};
  Rows listings;
  for (const std::string& folder : survey.folders) listings.push_back(nvidia_files_in(folder));
  for (const Strings& files : listings) {
    Strings taken;
    for (const std::string& path : files) {
      const FileName name = parse_file_name(path);
      if (!name.part.empty() || is_same_as_any(path, taken)) continue;
      taken.push_back(path);
      Copy& copy = survey.copies.emplace_back();
      copy.library = name.library;
      copy.path = path;
      copy.parts = parts_of(copy, files, listings);
    }
  }
  return survey;
}

Strings rivals_of(const Strings& files) {
  Strings rivals;
  for (const std::string& loaded : loaded_libraries()) {
    const std::string library = parse_file_name(loaded).library;
    if (library.empty() || library == "driver" || is_same_as_any(loaded, files)) continue;
    for (const std::string& path : files) {
      if (parse_file_name(path).library == library &&
          version_by_name(path).major == version_by_name(loaded).major) {
        add_once(rivals, loaded);
      }
    }
  }
  return rivals;
}

}  // namespace tnr::gpu
