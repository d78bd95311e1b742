#include "device/gpu/files.h"

#include <set>

#include "core/error.h"
#include "core/process.h"

namespace tnr::gpu {
namespace {

// Pads each number, so that "v9.10" sorts after "v9.8".
std::string sort_key(const std::string& name) {
  std::string key, digits;
  for (const char letter : name + '/') {
    if (letter >= '0' && letter <= '9') {
      digits += letter;
      continue;
    }
    if (!digits.empty() && digits.size() < 8) key.append(8 - digits.size(), '0');
    key.append(digits) += letter;
    digits.clear();
  }
  return key + name;
}

Strings matching_names(const std::string& folder, const std::string& pattern) {
  Strings ends = split(pattern, '*');
  if (ends.size() == 1) return ends;
  std::set<std::string> keys;
  for (const std::string& name : list_folder(folder)) {
    if (starts_with(name, ends[0]) && ends_with(name, ends[1])) keys.insert(sort_key(name));
  }
  Strings names;
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) names.push_back(file_name_of(*key));
  return names;
}

}  // namespace

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_same_as_any(const std::string& path, const Strings& paths) {
  const std::string real = real_path(path);
  for (const std::string& other : paths) {
    if (other == path || (!real.empty() && real_path(other) == real)) return true;
  }
  return false;
}

Strings expand(const std::string& folder, const std::string& pattern) {
  Strings paths{folder};
  for (const std::string& step : split(pattern, '/')) {
    Strings deeper;
    for (const std::string& parent : paths) {
      for (const std::string& name : matching_names(parent, step)) {
        const std::string path = join({parent, "/", name});
        const FileInfo info = file_info(path);
        if (info.is_file || info.is_folder) deeper.push_back(path);
      }
    }
    paths.swap(deeper);
  }
  return paths;
}

std::string read_text(const std::string& path, size_t bytes) {
  const OpenFile file(file_info(path).is_file ? open_file(path, false) : nullptr, std::fclose);
  if (!file) return {};
  std::string text, block(4096, '\0');
  while (text.size() < bytes) {
    const size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (count == 0) break;
    text.append(block, 0, count);
  }
  return text;
}

bool write_text(const std::string& path, const std::string& text) {
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    make_folder(path.substr(0, end));
  }
  const std::string draft = path + draft_suffix();
  std::FILE* file = open_file(draft, true);
  if (file == nullptr) return false;
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) == 0 && is_whole && replace_file(draft, path)) return true;
  remove_file(draft);
  return false;
}

}  // namespace tnr::gpu
