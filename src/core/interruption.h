// Lets the user stop a long kernel. Kernels only look at a flag and throw, so none of the caller's
// code runs while they hold threads and working space.
#ifndef TNR_CORE_INTERRUPTION_H
#define TNR_CORE_INTERRUPTION_H

namespace tnr {

// Throws once an interrupt has waited a moment, so short work always finishes. Any thread may call
// it. The thread pool does between tasks, and so do the loops that hand out tiles and blocks.
void interruption_point();

// While it lives, interruption points ask `is_pending`, from any thread.
class InterruptWatch {
 public:
  using Query = bool (*)();
  explicit InterruptWatch(Query is_pending);
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

 private:
  Query outer_;
};

// While it lives, this thread's work runs to its end: for changes that must not be left half made.
class DeferInterrupts {
 public:
  explicit DeferInterrupts(bool defers = true);
  DeferInterrupts(const DeferInterrupts&) = delete;
  DeferInterrupts& operator=(const DeferInterrupts&) = delete;
  ~DeferInterrupts();

  static bool is_active();

 private:
  bool outer_;
};

}  // namespace tnr

#endif
