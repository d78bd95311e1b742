#include "graph/memory_plan.h"

#include <algorithm>
#include <iterator>
#include <map>

namespace tnr {
namespace {

constexpr int64_t kAlignment = 256;

int64_t padded(int64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

// Best fit among the gaps; where none fits, the block grows.
class Gaps {
 public:
  int64_t end() const { return end_; }

  int64_t take(int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      give(end_, 0);
      best = std::prev(gaps_.end());
      end_ += bytes - best->second;
      best->second = bytes;
    }
    const auto [offset, size] = *best;
    gaps_.erase(best);
    if (size > bytes) gaps_[offset + bytes] = size - bytes;
    return offset;
  }

  void give(int64_t offset, int64_t bytes) {
    auto after = gaps_.lower_bound(offset);
    if (after != gaps_.end() && after->first == offset + bytes) {
      bytes += after->second;
      after = gaps_.erase(after);
    }
    if (after != gaps_.begin() && std::prev(after)->first + std::prev(after)->second == offset) {
      std::prev(after)->second += bytes;
    } else {
      gaps_[offset] = bytes;
    }
  }

 private:
  std::map<int64_t, int64_t> gaps_;  // offset to size
  int64_t end_ = 0;
};

struct Event {
  int64_t time;  // twice the step, plus one for an end, so that a step's buffers never overlap
  size_t buffer;
};

}  // namespace

MemoryPlan plan_memory(const std::vector<Lifetime>& buffers) {
  std::vector<Event> events;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].bytes == 0) continue;
    events.push_back({2 * buffers[i].first, i});
    events.push_back({2 * buffers[i].last + 1, i});
  }
  std::sort(events.begin(), events.end(), [](const Event& a, const Event& b) {
    return a.time != b.time ? a.time < b.time : a.buffer < b.buffer;
  });

  MemoryPlan plan{std::vector<int64_t>(buffers.size()), 0};
  Gaps gaps;
  for (const Event& event : events) {
    const int64_t bytes = padded(buffers[event.buffer].bytes);
    if (event.time % 2 == 0) {
      plan.offsets[event.buffer] = gaps.take(bytes);
    } else {
      gaps.give(plan.offsets[event.buffer], bytes);
    }
  }
  plan.bytes = gaps.end();
  return plan;
}

}  // namespace tnr
