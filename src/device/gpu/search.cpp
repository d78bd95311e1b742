#include "device/gpu/search.h"

#include "core/error.h"
#include "device/gpu/files.h"
#include "device/gpu/names.h"

namespace tnr::gpu {
namespace {

// Each of these lists patterns for expand(), separated by ':'.
struct Layout {
  const char* below_root;    // from an installation or a Python environment to its libraries
  const char* installed;     // roots, from the system's top folder
  const char* packages;      // from a Python environment to its packages
  const char* environments;  // Python environments, from the home folder
};

constexpr Layout kLinuxLayout{
    "lib64:lib:targets/*-linux/lib:nvidia/*/lib:cu*/lib:nccl/lib",
    "usr/local/cuda:usr/local/cuda-*:opt/cuda:opt/cuda-*:usr/lib/cuda:usr/local:usr:opt/conda",
    "lib/python3*/site-packages:lib64/python3*/site-packages:lib/python3*/dist-packages",
    ".local:.virtualenvs/*:.venv:.pyenv/versions/*:.conda/envs/*:miniconda3:miniconda3/envs/*:"
    "anaconda3:anaconda3/envs/*:miniforge3:miniforge3/envs/*:.local/share/r-miniconda/envs/*"};

constexpr Layout kWindowsLayout{
    "bin/x64:bin:bin/1*/x64:bin/1*:Library/bin/x64:Library/bin:nvidia/*/bin/x86_64:nvidia/*/bin:"
    "cu*/bin/x86_64:cu*/bin",
    "NVIDIA GPU Computing Toolkit/CUDA/v*:NVIDIA/CUDNN/v*:Python3*",
    "Lib/site-packages:site-packages",
    "AppData/Local/Programs/Python/Python3*:AppData/Roaming/Python/Python3*:"
    "Documents/.virtualenvs/*:.conda/envs/*:miniconda3:miniconda3/envs/*:anaconda3:"
    "anaconda3/envs/*:miniforge3:miniforge3/envs/*:AppData/Local/r-miniconda/envs/*"};

constexpr Layout kLayout = kWindows ? kWindowsLayout : kLinuxLayout;

std::string home_folder() { return variable(kWindows ? "USERPROFILE" : "HOME"); }

std::string settings_file(const Places& places) { return places.settings + "/cuda-folder"; }

Strings expand_all(const std::string& root, const char* patterns) {
  Strings paths;
  for (const std::string& pattern : split(patterns, ':')) {
    for (const std::string& path : expand(root, pattern)) paths.push_back(path);
  }
  return paths;
}

Strings folders_in(const char* name) {
  Strings folders;
  for (std::string folder : split(variable(name), kWindows ? ';' : ':')) {
    if (folder.size() > 1 && folder[0] == '"' && folder.back() == '"') {
      folder = folder.substr(1, folder.size() - 2);
    }
    if (starts_with(folder, "~/")) folder.replace(0, 1, home_folder());
    while (folder.size() > 1 && folder.back() == '/') folder.pop_back();
    if (folder.empty()) continue;
    const bool is_relative = folder[0] != '/' && !(kWindows && contains(folder, ":"));
    folders.push_back(is_relative ? join({real_path("."), "/", folder}) : folder);
  }
  return folders;
}

// Folders that exist, each once however many links lead to it.
class FolderList {
 public:
  void add(const std::string& folder) {
    if (!file_info(folder).is_folder) return;
    const std::string real = real_path(folder);
    if (is_among(real, seen_)) return;
    seen_.push_back(real);
    folders.push_back(folder);
  }

  void add_all(const Strings& more) {
    for (const std::string& folder : more) add(folder);
  }

  // Each may hold the libraries, or be the top of an installation that does.
  void add_roots(const Strings& roots) {
    for (const std::string& root : roots) {
      if (root.empty()) continue;
      add(root);
      add_all(expand_all(root, kLayout.below_root));
      for (const std::string& packages : expand_all(root, kLayout.packages)) {
        add_all(expand_all(packages + "/nvidia", kLayout.below_root));
      }
    }
  }

  Strings folders;

 private:
  Strings seen_;
};

void add_configured(const std::string& file, int depth, FolderList& list) {
  for (std::string line : split(read_text(file), '\n')) {
    line = line.substr(0, line.find('#'));
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (starts_with(line, "/")) list.add(line);
    if (!starts_with(line, "include ") || depth == 0) continue;
    const Strings files =
        line[8] == '/' ? expand("", line.substr(9)) : expand(folder_of(file), line.substr(8));
    for (size_t i = files.size(); i-- > 0;) add_configured(files[i], depth - 1, list);
  }
}

}  // namespace

std::string remembered_folder(const Places& places) {
  if (places.settings.empty()) return {};
  const std::string text = read_text(settings_file(places));
  return text.substr(0, text.find_first_of(std::string_view("\r\n\0", 3)));
}

void set_remembered_folder(const Places& places, const std::string& folder) {
  const std::string file = settings_file(places);
  const bool is_done = folder.empty() ? remove_file(file) || !file_info(file).is_file
                                      : !places.settings.empty() && write_text(file, folder + '\n');
  if (is_done) return;
  fail(ErrorKind::io, {"tnr could not change its setting in ", file,
                       ".\nMake that folder writable, or set TNR_CUDA_PATH instead."});
}

Strings pointed_folders(const Places& places) {
  Strings folders = folders_in("TNR_CUDA_PATH");
  const std::string remembered = folders.empty() ? remembered_folder(places) : "";
  if (!remembered.empty()) folders.push_back(remembered);
  return folders;
}

std::string windows_folder() { return kWindows ? variable("SystemRoot") + "/System32" : ""; }

Strings loader_folders() {
  FolderList list;
  if (kWindows) list.add(windows_folder());
  list.add_all(folders_in(kWindows ? "PATH" : "LD_LIBRARY_PATH"));
  if (!kWindows) {
    add_configured("/etc/ld.so.conf", 2, list);
    list.add_all(expand_all("", "usr/lib/*-linux-gnu:usr/lib64:lib64:usr/lib:lib"));
  }
  return list.folders;
}

Strings driver_folders(const Places& places) {
  FolderList list;
  list.add_all(loader_folders());
  if (!kWindows)
    list.add_all(expand_all("", "usr/lib/wsl/lib:run/opengl-driver/lib:usr/local/nvidia/lib*"));
  list.add_all(pointed_folders(places));
  return list.folders;
}

// The cache ends in a table of strings, which holds each library's full path.
Strings drivers_in_loader_cache(const std::string& file) {
  const std::string cache = read_text(file, size_t{16} << 20);
  const std::string name = join({"/", file_name_for({"driver", "", {}})}) + '\0';
  Strings paths;
  for (size_t at = cache.find(name); at != std::string::npos; at = cache.find(name, at + 1)) {
    const size_t start = cache.rfind('\0', at) + 1;
    if (cache[start] == '/') paths.emplace_back(&cache[start]);
  }
  return paths;
}

Strings library_folders(const Places& places) {
  FolderList list;
  list.add_roots(pointed_folders(places));
  if (!folders_in("TNR_CUDA_PATH").empty()) return list.folders;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDNN_PATH", "CUDNN_HOME",
                           "NCCL_HOME", "NCCL_ROOT"}) {
    list.add_roots(folders_in(name));
  }
  list.add_all(loader_folders());
  for (const char* name : {"CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH"}) {
    list.add_roots(folders_in(name));
  }
  // A toolkit or a Python whose programs are in use has its top one folder above them.
  Strings programs = folders_in("PATH");
  for (const std::string& python : folders_in("RETICULATE_PYTHON")) {
    programs.push_back(folder_of(python));
  }
  for (const std::string& folder : programs) list.add_roots({folder_of(folder)});
  list.add_roots(expand_all(kWindows ? variable("ProgramFiles") : "", kLayout.installed));
  if (!home_folder().empty()) list.add_roots(expand_all(home_folder(), kLayout.environments));
  // A copy that another package has loaded may be the only one that can be used.
  for (const std::string& path : loaded_libraries()) {
    if (!parse_file_name(path).library.empty()) list.add(folder_of(path));
  }
  return list.folders;
}

}  // namespace tnr::gpu
