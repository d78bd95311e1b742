#include "driver/execution.h"

#include <array>
#include <cstdarg>

#include "driver/fiber.h"
#include "driver/memory.h"

namespace stand_in {
namespace {

constexpr int kFaultSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
constexpr size_t kWorkStackBytes = 1 << 20;

// Global because a signal handler has no other way in.
struct {
  Card* card;
  pthread_t thread;
  const Work* work;  // null between pieces of work
  void* host;
  char reason[512];
  struct sigaction host_actions[NSIG];
} running;

void on_signal(int number, siginfo_t* info, void*) {
  if (pthread_equal(pthread_self(), running.thread) == 0 || running.work == nullptr) {
    // The host's own fault, which happens again under the host's handler.
    sigaction(number, &running.host_actions[number], nullptr);
    return;
  }
  if (number == SIGFPE)
    device_fault(CUDA_ERROR_LAUNCH_FAILED, "an integer division overflows or is by 0");
  if (number == SIGILL) device_fault(CUDA_ERROR_LAUNCH_FAILED, "an illegal instruction");
  if (open_allocation_at(*running.card, info->si_addr)) return;
  device_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "%p is in no live allocation of this card",
               info->si_addr);
}

[[noreturn]] void return_to_host() {
  void* abandoned = nullptr;
  stand_in_switch(&abandoned, running.host);
  std::abort();
}

void run_work() {
  // A fault never returns, so it is raised once the handler has ended.
  int status = CUDA_SUCCESS;
  std::array<char, 128> reason{};
  try {
    running.work->run();
  } catch (const Refusal& refusal) {
    status = refusal.status;
    refusal.reason.copy(reason.data(), reason.size() - 1);
  }
  if (status != CUDA_SUCCESS) device_fault(static_cast<CUresult>(status), "%s", reason.data());
  if (canary_is_damaged()) {
    device_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a write falls just outside an allocation");
  }
  return_to_host();
}

}  // namespace

Execution::Execution(Card& card) : card_(card) {
  running.card = &card;
  running.thread = pthread_self();
  // The handler needs a stack even when a kernel has overflowed its own.
  static const stack_t signal_stack{new_stack(kWorkStackBytes) - kWorkStackBytes, 0,
                                    kWorkStackBytes};
  sigaltstack(&signal_stack, &host_signal_stack_);
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;  // the handler may never return
  for (int number : kFaultSignals) sigaction(number, &action, &running.host_actions[number]);
}

Execution::~Execution() {
  for (int number : kFaultSignals) sigaction(number, &running.host_actions[number], nullptr);
  sigaltstack(&host_signal_stack_, nullptr);
  close_allocations();
}

void Execution::run(const Work& work) {
  static char* const stack = new_stack(kWorkStackBytes);
  running.work = &work;
  stand_in_switch(&running.host, new_fiber(stack, run_work));
  running.work = nullptr;
  if (card_.fatal != CUDA_SUCCESS) throw Refusal{card_.fatal, work.name + ": " + running.reason};
}

void device_fault(CUresult status, const char* format, ...) {
  va_list values;
  va_start(values, format);
  std::vsnprintf(running.reason, sizeof running.reason, format, values);
  va_end(values);
  running.card->fatal = status;
  return_to_host();
}

}  // namespace stand_in
