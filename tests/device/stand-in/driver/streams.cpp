// Streams and events. Work runs only when something waits for it.
#include <algorithm>

#include "driver/execution.h"
#include "driver/state.h"

struct CUevent_st {
  CUcontext context = nullptr;
  stand_in::Mark mark{};
  bool captured = false;
};

namespace stand_in {
namespace {

bool reached(Mark mark) {
  return mark.stream == nullptr || mark.stream->queue.empty() || mark.stream->done >= mark.count;
}

// False where some work on the way cannot start yet.
bool advance(Execution& execution, Mark mark) {
  while (!reached(mark)) {
    const Work& next = mark.stream->queue.front();
    if (!advance(execution, next.after) || (next.may_start && !next.may_start())) return false;
    const Work work = std::move(mark.stream->queue.front());
    mark.stream->queue.pop_front();
    ++mark.stream->done;
    if (work.run) execution.run(work);
  }
  return true;
}

bool try_to_reach(Mark mark) {
  if (reached(mark)) return true;
  Execution execution(*mark.stream->context->card);
  return advance(execution, mark);
}

// The legacy default stream and the blocking streams wait for each other.
void add_implicit_waits(CUstream_st& stream) {
  if (!stream.blocking) return;
  CUstream legacy = stream.context->streams.front();
  for (CUstream other : stream.context->streams) {
    if (other == &stream || !other->blocking || (other != legacy && &stream != legacy)) continue;
    forbid_in_capture(*other, "the default stream is used while a blocking stream captures",
                      CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!other->queue.empty()) stream.queue.push_back({"", nullptr, end_of(*other)});
  }
}

}  // namespace

CUstream add_stream(CUctx_st& context, bool blocking) {
  return context.streams.emplace_back(Handles<CUstream_st>::all().add({&context, blocking}));
}

CUstream_st& stream_in(CUctx_st& context, CUstream handle) {
  return handle == nullptr ? *context.streams.front() : object_in(context, handle);
}

Mark end_of(CUstream_st& stream) {
  return {&stream, stream.done + static_cast<int64_t>(stream.queue.size())};
}

void enqueue(CUstream_st& stream, Work work) {
  if (!stream.capture) {
    if (work.run) ++counter("work_queued");
    add_implicit_waits(stream);
    stream.queue.push_back(std::move(work));
    return;
  }
  if (number_setting("BREAK_CAPTURE") != 0) stream.capture->invalidated = true;
  require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "");
  stream.capture->work.push_back(std::move(work));
}

void run_until(Mark mark) {
  while (!try_to_reach(mark)) usleep(1000);
}

void run_everything(CUctx_st& context) {
  for (CUstream stream : context.streams) run_until(end_of(*stream));
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context(__func__, [&](CUctx_st& context) {
    require(flags <= CU_STREAM_NON_BLOCKING, kBadValue, "unknown flags");
    give(stream, add_stream(context, flags == CU_STREAM_DEFAULT), kBadValue);
  });
}

CUresult cuStreamDestroy(CUstream handle) {
  return in_context(__func__, [&](CUctx_st& context) {
    run_until(end_of(object_in(context, handle)));
    context.streams.erase(std::find(context.streams.begin(), context.streams.end(), handle));
    Handles<CUstream_st>::all().remove(handle);
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return in_context(__func__, [&](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    forbid_in_capture(stream, "a stream is synchronised during its capture");
    ++counter("synchronisations");
    add_implicit_waits(stream);
    run_until(end_of(stream));
  });
}

CUresult cuStreamQuery(CUstream handle) {
  return in_context(__func__, [&](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    forbid_in_capture(stream, "a stream is queried during its capture");
    require(try_to_reach(end_of(stream)), CUDA_ERROR_NOT_READY, "");
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags) {
  return in_context(__func__, [&](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    const CUevent_st& event = object_in(context, event_handle);
    require(flags == CU_EVENT_WAIT_DEFAULT, kBadValue, "flags are not modelled");
    if (event.captured) {
      require(stream.capture && event.mark.stream == &stream, CUDA_ERROR_NOT_SUPPORTED,
              "the event was recorded in a capture that this stream is not part of");
    } else if (event.mark.stream != nullptr) {
      forbid_in_capture(stream, "a capture waits for an event from outside it",
                        CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
      enqueue(stream, {"", nullptr, event.mark});
    }
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return in_context(__func__, [&](CUctx_st& context) {
    require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), kBadValue,
            "unknown flags");
    give(event, Handles<CUevent_st>::all().add({&context}), kBadValue);
  });
}

CUresult cuEventDestroy(CUevent event) {
  return in_context(__func__, [&](CUctx_st& context) {
    Handles<CUevent_st>::all().remove(&object_in(context, event));
  });
}

CUresult cuEventRecord(CUevent event_handle, CUstream handle) {
  return in_context(__func__, [&](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    CUevent_st& event = object_in(context, event_handle);
    enqueue(stream, {});
    event.mark = end_of(stream);
    event.captured = stream.capture.has_value();
  });
}

CUresult cuEventSynchronize(CUevent event_handle) {
  return in_context(__func__, [&](CUctx_st& context) {
    const CUevent_st& event = object_in(context, event_handle);
    if (event.captured) {
      const char* reason = "the event was last recorded in a capture";
      forbid_in_capture(*event.mark.stream, reason, CUDA_ERROR_CAPTURED_EVENT);
      throw Refusal{CUDA_ERROR_CAPTURED_EVENT, reason};
    }
    forbid_in_strict_capture(context);
    ++counter("synchronisations");
    run_until(event.mark);
  });
}
