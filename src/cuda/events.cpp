#include "cuda/events.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>

namespace tnr::cuda {
namespace {

struct Events {
  std::mutex mutex;
  std::map<std::string, int64_t, std::less<>> totals;
};

Events& events() {
  static Events instance;
  return instance;
}

}  // namespace

void count_event(std::string_view name, std::string_view detail, int64_t amount) {
  const std::lock_guard lock(events().mutex);
  auto total = events().totals.find(name);
  if (total == events().totals.end()) total = events().totals.emplace(name, 0).first;
  total->second += amount;
  const char* log = detail.empty() ? nullptr : std::getenv("TNR_GPU_LOG");
  if (log == nullptr) return;
  std::string line(detail);
  std::replace(line.begin(), line.end(), '\n', ' ');
  std::ofstream(log, std::ios::app) << name << ": " << line << '\n';
}

int64_t event_total(std::string_view name) {
  const std::lock_guard lock(events().mutex);
  const auto total = events().totals.find(name);
  return total == events().totals.end() ? 0 : total->second;
}

}  // namespace tnr::cuda
