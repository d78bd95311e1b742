#include "cpu/linux_limits.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/error.h"

namespace tnr::cpu {
namespace {

constexpr int64_t kUnknown = -1;

// The text follows a line break, so that every line can be found by one.
std::string read_lines(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "r"), close);
  std::string text = "\n";
  std::array<char, 4096> buffer{};
  for (size_t count = buffer.size(); file && count == buffer.size();) {
    count = std::fread(buffer.data(), 1, buffer.size(), file.get());
    text.append(buffer.data(), count);
  }
  return text;
}

// The whole number that follows `label`. "max" and -1, which mean no limit, are unknown too.
int64_t number_after(const std::string& text, const std::string& label) {
  const size_t place = text.find(label);
  if (place == std::string::npos) return kUnknown;
  const char* start = text.c_str() + place + label.size();
  char* end = nullptr;
  const int64_t number = std::strtoll(start, &end, 10);
  return end == start || number < 0 ? kUnknown : number;
}

int64_t number_in(const std::string& path) { return number_after(read_lines(path), "\n"); }

struct Group {
  std::string folder;
  bool unified;  // version 2
};

// The process's groups for one controller, and all above them. A container may mount an inner
// group as the top one, so some of the folders may not exist.
std::vector<Group> groups_of(const std::string& root, const std::string& controller) {
  std::vector<Group> groups;
  const std::string text = read_lines(root + "/proc/self/cgroup");
  // A line is number:controllers:path.
  for (size_t line = 0; line != std::string::npos; line = text.find('\n', line + 1)) {
    const size_t names = text.find(':', line);
    const size_t colon = names == std::string::npos ? names : text.find(':', names + 1);
    if (colon == std::string::npos) break;
    const std::string listed = join({",", text.substr(names + 1, colon - names - 1), ","});
    const bool unified = listed == ",,";
    if (!unified && listed.find(join({",", controller, ","})) == std::string::npos) continue;
    const std::string mount = join({root, "/sys/fs/cgroup/", unified ? "" : controller});
    const std::string path = text.substr(colon + 1, text.find('\n', colon) - colon - 1) + "/";
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      groups.push_back({mount + path.substr(0, end + 1), unified});
    }
  }
  return groups;
}

int64_t core_quota(const Group& group) {
  const std::string text =
      read_lines(group.folder + (group.unified ? "cpu.max" : "cpu.cfs_quota_us"));
  const int64_t quota = number_after(text, "\n");
  const int64_t period =
      group.unified ? number_after(text, " ") : number_in(group.folder + "cpu.cfs_period_us");
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : kUnlimited;
}

MemoryLimits memory_limits_of(const Group& group) {
  const auto file = [&](const char* unified, const char* separate) {
    return group.folder + (group.unified ? unified : separate);
  };
  const int64_t limit = number_in(file("memory.max", "memory.limit_in_bytes"));
  if (limit == kUnknown) return {};
  // Cached files count as used, but the kernel drops them before it kills a process.
  int64_t used = number_in(file("memory.current", "memory.usage_in_bytes"));
  const std::string statistics = read_lines(group.folder + "memory.stat");
  for (const char* cache : {"active_file ", "inactive_file "}) {
    const std::string label = join({group.unified ? "\n" : "\ntotal_", cache});
    used -= std::max<int64_t>(0, number_after(statistics, label));
  }
  return {limit, limit - std::clamp<int64_t>(used, 0, limit)};
}

}  // namespace

int64_t linux_core_quota(const std::string& root) {
  int64_t cores = kUnlimited;
  for (const Group& group : groups_of(root, "cpu")) cores = std::min(cores, core_quota(group));
  return cores;
}

int64_t linux_physical_cores(const std::string& root, const std::vector<int>& hardware_threads) {
  std::vector<int64_t> cores;  // each known by its first hardware thread
  for (const int thread : hardware_threads) {
    const int64_t sibling = number_in(
        join({root, "/sys/devices/system/cpu/cpu", thread, "/topology/thread_siblings_list"}));
    const int64_t core = sibling == kUnknown ? thread : sibling;
    if (std::find(cores.begin(), cores.end(), core) == cores.end()) cores.push_back(core);
  }
  return static_cast<int64_t>(cores.size());
}

MemoryLimits linux_memory_limits(const std::string& root) {
  const std::string text = read_lines(root + "/proc/meminfo");
  const auto bytes = [&text](const char* memory, const char* swap) {
    const int64_t kilobytes = number_after(text, memory);
    if (kilobytes == kUnknown) return kUnlimited;
    return (kilobytes + std::max<int64_t>(0, number_after(text, swap))) * 1024;
  };
  MemoryLimits limits{bytes("\nMemTotal:", "\nSwapTotal:"),
                      bytes("\nMemAvailable:", "\nSwapFree:")};
  for (const Group& group : groups_of(root, "memory")) {
    const MemoryLimits own = memory_limits_of(group);
    limits = {std::min(limits.total, own.total), std::min(limits.available, own.available)};
  }
  return limits;
}

}  // namespace tnr::cpu
