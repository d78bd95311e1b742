// The driver's cards, contexts and streams. One lock guards them all.
#ifndef STAND_IN_DRIVER_STATE_H
#define STAND_IN_DRIVER_STATE_H

#include <cuda.h>

#include <functional>
#include <map>
#include <optional>

#include "common/api.h"

namespace stand_in {

struct Card {
  int slot = 0;  // in the machine, whichever cards are visible
  int capability = 0;
  size_t total_bytes = 0, used_bytes = 0;
  std::string name;
  CUcontext context = nullptr;
  int references = 0;
  CUresult fatal = CUDA_SUCCESS;
};

// A place in a stream: it is reached once that many pieces of work have run.
struct Mark {
  CUstream stream = nullptr;
  int64_t count = 0;
};

struct Work {
  std::string name;
  std::function<void()> run;  // empty for a mere wait
  Mark after{};
  std::function<bool()> may_start{};  // for work that waits for another process
};

struct Capture {
  CUstreamCaptureMode mode{};
  pthread_t thread{};
  std::vector<Work> work{};
  bool invalidated = false;
};

}  // namespace stand_in

struct CUctx_st {
  stand_in::Card* card = nullptr;
  std::vector<CUstream> streams{};  // the first is the legacy default stream
};

struct CUstream_st {
  CUcontext context = nullptr;
  bool blocking = false;
  std::deque<stand_in::Work> queue{};
  int64_t done = 0;
  std::optional<stand_in::Capture> capture{};
};

namespace stand_in {

template <class T>
using Handles = Registry<T, CUDA_ERROR_INVALID_HANDLE>;

constexpr int kBadValue = CUDA_ERROR_INVALID_VALUE;

// Throws unless cuInit has succeeded in this very process.
std::unique_lock<std::mutex> enter_driver();
// Throws if there is none, or it has met a fatal error.
CUctx_st& current_context();
bool initialised_here();
int driver_version();
long long& counter(const char* name);

// The body of an entry point that needs cuInit.
template <class Body>
CUresult initialised(const char* function, const Body& body) {
  return answer<CUresult>(function, [&] {
    const auto lock = enter_driver();
    body();
  });
}

// The body of one that needs a current context too.
template <class Body>
CUresult in_context(const char* function, const Body& body) {
  return initialised(function, [&] { body(current_context()); });
}

template <class T>
T& object_in(const CUctx_st& context, T* handle) {
  T& object = Handles<T>::all().at(handle);
  require(object.context == &context, CUDA_ERROR_INVALID_HANDLE,
          "the handle belongs to another context than the current one");
  return object;
}

CUstream add_stream(CUctx_st& context, bool blocking);
CUstream_st& stream_in(CUctx_st& context, CUstream handle);
Mark end_of(CUstream_st& stream);
void enqueue(CUstream_st& stream, Work work);
// These run queued work, and throw the fatal error that it meets, if any.
void run_until(Mark mark);
void run_everything(CUctx_st& context);

// Each invalidates the capture that forbids the call, and throws.
void forbid_in_capture(CUstream_st& stream, const char* reason,
                       int status = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
void forbid_in_strict_capture(CUctx_st& context);

}  // namespace stand_in

#endif
