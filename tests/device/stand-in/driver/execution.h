// Runs work so that its faults end the work, not the process.
#ifndef STAND_IN_DRIVER_EXECUTION_H
#define STAND_IN_DRIVER_EXECUTION_H

#include "driver/state.h"

namespace stand_in {

// While one lives, the card's memory is within reach and the stand-in handles faults.
class Execution {
 public:
  explicit Execution(Card& card);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // A fault becomes the card's fatal error, and is thrown.
  void run(const Work& work);

 private:
  Card& card_;
  stack_t host_signal_stack_{};
};

// Abandons the running work, without unwinding it.
[[noreturn]] void device_fault(CUresult status, const char* format, ...)
    __attribute__((format(printf, 2, 3)));

}  // namespace stand_in

#endif
