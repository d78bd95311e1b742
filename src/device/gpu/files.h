#ifndef TNR_DEVICE_GPU_FILES_H
#define TNR_DEVICE_GPU_FILES_H

#include "device/gpu/platform.h"
#include "device/gpu/text.h"

namespace tnr::gpu {

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string folder_of(const std::string& path);
std::string file_name_of(const std::string& path);
// Whether one of `paths` leads to the same file.
bool is_same_as_any(const std::string& path, const Strings& paths);

// What exists below `folder` by a pattern with at most one * in each step. Among the matches of a
// *, higher numbers come first.
Strings expand(const std::string& folder, const std::string& pattern);

// The first `bytes`; empty where it cannot be read.
std::string read_text(const std::string& path, size_t bytes = size_t{1} << 20);
// Makes the folders on the way, and leaves the whole text or the file as it was.
bool write_text(const std::string& path, const std::string& text);

}  // namespace tnr::gpu

#endif
