#include "core/process.h"

#include <initializer_list>
#include <random>

#ifdef _WIN32
#include <process.h>
#else
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#endif

namespace tnr {

#ifdef _WIN32

int64_t process_id() { return _getpid(); }
void block_signals_on_this_thread() {}

#else

int64_t process_id() { return getpid(); }

void block_signals_on_this_thread() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

#endif

std::string draft_suffix() {
  std::random_device random;
  const uint64_t high = random(), low = random();
  return "." + std::to_string(process_id()) + "-" + std::to_string(high << 32U | low) + ".tmp";
}

}  // namespace tnr
