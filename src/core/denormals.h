#ifndef TNR_CORE_DENORMALS_H
#define TNR_CORE_DENORMALS_H

#include <cstdint>
#include <functional>
#include <optional>

namespace tnr {

// While it lives, this thread treats denormal numbers as zero, where the processor can.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  uint64_t saved_mode_;
};

// Calls `work(poll)` in that mode. Fading gradients pass through the denormal numbers, which are
// slow on many processors. A poll runs the caller's code, so it gets the caller's mode back.
template <class Work>
void without_denormals(const std::function<void()>& poll, const Work& work) {
  std::optional<FlushDenormals> flush(std::in_place);
  const std::function<void()> in_callers_mode = [&] {
    flush.reset();
    poll();
    flush.emplace();
  };
  work(poll ? in_callers_mode : poll);
}

}  // namespace tnr

#endif
