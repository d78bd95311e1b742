#include "device/gpu/imports.h"

#include "core/error.h"
#include "device/gpu/binary.h"
#include "device/gpu/files.h"
#include "device/gpu/names.h"
#include "device/gpu/text.h"

namespace tnr::gpu {
namespace {

std::string opened_as(const std::string& name, const Strings& opened) {
  for (const std::string& path : opened) {
    if (lower_case(file_name_of(path)) == lower_case(name)) return path;
  }
  return {};
}

Strings entry_points_lacking(const std::string& provider, const Strings& wanted) {
  const Binary binary = read_binary(provider);
  Strings lacking;
  for (const std::string& name : wanted) {
    if (binary.damage.empty() && !is_among(name, binary.exported)) lacking.push_back(name);
  }
  return lacking;
}

}  // namespace

// Windows supplies the api-ms names without a file.
bool is_from_others(const std::string& name) {
  return parse_file_name(name).library.empty() && !starts_with(lower_case(name), "api-ms-") &&
         !starts_with(lower_case(name), "ext-ms-");
}

std::string find_in(const Strings& folders, const std::string& name) {
  for (const std::string& folder : folders) {
    std::string path = join({folder, "/", name});
    if (file_info(path).is_file && read_binary(path).fits_this_process()) return path;
  }
  return {};
}

std::vector<UnmetImport> unmet_imports(const std::string& path, const LoaderView& view) {
  Strings folders = view.folders;
  folders.insert(folders.begin(), folder_of(path));
  std::vector<UnmetImport> unmet;
  Strings files{path};
  for (size_t i = 0; i < files.size(); ++i) {
    const Binary binary = read_binary(files[i]);
    for (const Import& from : binary.imports) {
      std::string provider = opened_as(from.file, view.opened);
      // Which copy of another of NVIDIA's libraries is used has yet to be chosen.
      if (provider.empty() && !is_from_others(from.file)) continue;
      if (provider.empty()) provider = find_in(folders, from.file);
      const Strings lacking = entry_points_lacking(provider, from.entry_points);
      if (provider.empty() || !lacking.empty()) {
        unmet.push_back({files[i], from.file, provider, lacking});
      } else if (folder_of(provider) != view.windows) {
        add_once(files, provider);
      }
    }
  }
  return unmet;
}

}  // namespace tnr::gpu
