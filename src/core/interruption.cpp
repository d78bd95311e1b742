#include "core/interruption.h"

#include <atomic>
#include <chrono>

#include "core/error.h"

namespace tnr {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kGrace{200};
constexpr Clock::time_point kNever{};

// A process has one user, and so one of each.
std::atomic<InterruptWatch::Query> query{nullptr};
std::atomic<Clock::time_point> first_seen{kNever};
thread_local bool is_deferred = false;

}  // namespace

void interruption_point() {
  const InterruptWatch::Query is_pending = query.load(std::memory_order_relaxed);
  if (is_pending == nullptr || !is_pending() || is_deferred) return;
  const Clock::time_point now = Clock::now();
  Clock::time_point seen = kNever;
  if (first_seen.compare_exchange_strong(seen, now) || now - seen < kGrace) return;
  fail(ErrorKind::argument, {"The operation was interrupted."});
}

InterruptWatch::InterruptWatch(Query is_pending) : outer_(query.load(std::memory_order_relaxed)) {
  first_seen.store(kNever, std::memory_order_relaxed);
  query.store(is_pending, std::memory_order_relaxed);
}

InterruptWatch::~InterruptWatch() { query.store(outer_, std::memory_order_relaxed); }

DeferInterrupts::DeferInterrupts(bool defers) : outer_(is_deferred) {
  is_deferred = outer_ || defers;
}

DeferInterrupts::~DeferInterrupts() { is_deferred = outer_; }

bool DeferInterrupts::is_active() { return is_deferred; }

}  // namespace tnr
