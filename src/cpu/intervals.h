#ifndef TNR_CPU_INTERVALS_H
#define TNR_CPU_INTERVALS_H

#include <algorithm>
#include <cstdint>

#include "cpu/context.h"

namespace tnr::cpu {

struct Interval {
  int64_t first;
  int64_t end;
};

// One of `parts` nearly equal parts of the numbers below `count`.
inline Interval part_of(int64_t count, int64_t parts, int64_t part) {
  if (parts == 1) return {0, count};
  const int64_t size = count / parts;
  const int64_t longer = count % parts;
  const int64_t first = part * size + std::min(part, longer);
  return {first, first + size + (part < longer ? 1 : 0)};
}

// Calls body(interval, thread) on intervals that cover the items below `count`. The cuts follow the
// thread count, so no result may depend on them. `work` is as for ThreadPool::run.
template <class Body>
void share_items(Context& context, int64_t count, double work, const Body& body) {
  constexpr double kSmallestTask = 10e3;
  constexpr double kLongestTask = 20e6;  // an interrupt may have to wait for one
  constexpr double kTasksPerThread = 8;
  const int threads = context.pool.size();
  const double shared =
      threads == 1 ? 1 : std::min(work / kSmallestTask, kTasksPerThread * threads);
  const auto wanted = static_cast<int64_t>(std::max(shared, work / kLongestTask));
  const int64_t tasks = std::max<int64_t>(1, std::min(count, wanted));
  context.pool.run(tasks, work,
                   [&](int64_t task, int thread) { body(part_of(count, tasks, task), thread); });
}

// Into how many parts a sum over `elements` is cut. Shapes alone decide, so that rounding is the
// same for any number of threads.
inline int64_t parts_for_sum(int64_t elements, int64_t most) {
  constexpr int64_t kSmallestPart = 32768;
  constexpr int64_t kMostParts = 64;
  return std::max<int64_t>(1, std::min({elements / kSmallestPart, kMostParts, most}));
}

}  // namespace tnr::cpu

#endif
