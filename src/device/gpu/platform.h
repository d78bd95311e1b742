// What differs between POSIX and Windows. Paths are in UTF-8 on Windows.
#ifndef TNR_DEVICE_GPU_PLATFORM_H
#define TNR_DEVICE_GPU_PLATFORM_H

#include <cstdio>
#include <memory>

#include "device/gpu/diagnosis.h"

namespace tnr::gpu {

#ifdef _WIN32
constexpr bool kWindows = true;
#else
constexpr bool kWindows = false;
#endif

// Empty where it is not set.
std::string variable(const char* name);
bool has_variable(const char* name);
std::string host_name();

struct FileInfo {
  bool is_file = false, is_folder = false;
  int64_t bytes = 0, changed = 0;
};

// These follow links.
FileInfo file_info(const std::string& path);
std::string real_path(const std::string& path);  // empty where there is no such file

Strings list_folder(const std::string& folder);
void make_folder(const std::string& folder);
std::FILE* open_file(const std::string& path, bool for_writing);
bool seek_file(std::FILE* file, int64_t offset);
bool replace_file(const std::string& from, const std::string& to);
bool remove_file(const std::string& path);

// A library is never closed. Null, with the system's reason, where it does not open.
void* open_library(const std::string& path, std::string& reason);
void* find_symbol(void* library, const char* name);
Strings loaded_libraries();

// A newly started program, whose output and errors come as one stream. It ends with this object,
// and so does whatever it has started.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  virtual ~Child() = default;

  // Waits for a moment at most, so it may give nothing.
  virtual std::string read() = 0;
  // Such as "exit status 1"; empty while it runs.
  virtual std::string ending() = 0;
};

// The arguments must need no quotes. Null, with the system's reason, where it does not start.
std::unique_ptr<Child> start_child(const std::string& program, const Strings& arguments,
                                   std::string& reason);

// Makes this process crash without a popup or a core dump. Returns a stream to the parent that
// stays open whatever a library does to the standard ones.
std::FILE* become_probe();

}  // namespace tnr::gpu

#endif
