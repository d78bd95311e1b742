// Capture and replay.
#include "driver/state.h"

struct CUgraph_st {
  CUcontext context = nullptr;
  std::vector<stand_in::Work> work{};
};

struct CUgraphExec_st : CUgraph_st {};

namespace stand_in {

void forbid_in_capture(CUstream_st& stream, const char* reason, int status) {
  if (!stream.capture) return;
  stream.capture->invalidated = true;
  throw Refusal{status, reason};
}

void forbid_in_strict_capture(CUctx_st& context) {
  for (CUstream stream : context.streams) {
    if (!stream->capture || stream->capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
    if (stream->capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
        pthread_equal(stream->capture->thread, pthread_self()) != 0) {
      forbid_in_capture(*stream, "only a relaxed capture allows this call");
    }
  }
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return in_context(__func__, [&](CUctx_st& context) {
    require(handle != nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the default stream cannot be captured");
    require(static_cast<unsigned>(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED, kBadValue,
            "unknown mode");
    CUstream_st& stream = object_in(context, handle);
    require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
    stream.capture = Capture{mode, pthread_self()};
    ++counter("captures");
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return in_context(__func__, [&](CUctx_st& context) {
    CUstream_st& stream = stream_in(context, handle);
    give(graph, nullptr, kBadValue);
    require(stream.capture.has_value(), CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    Capture capture = std::move(*stream.capture);
    stream.capture.reset();
    require(capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                pthread_equal(capture.thread, pthread_self()) != 0,
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    require(!capture.invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "");
    *graph = Handles<CUgraph_st>::all().add({&context, std::move(capture.work)});
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long flags) {
  return in_context(__func__, [&](CUctx_st& context) {
    require(flags == 0, kBadValue, "flags are not modelled");
    give(ready, Handles<CUgraphExec_st>::all().add({object_in(context, graph)}), kBadValue);
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
  return in_context(__func__, [&](CUctx_st& context) {
    const CUgraphExec_st& graph = object_in(context, handle);
    CUstream_st& stream = stream_in(context, stream_handle);
    forbid_in_capture(stream, "a graph is launched during capture");
    ++counter("graph_launches");
    if (made_wrong("replay")) return;
    for (const Work& work : graph.work) enqueue(stream, work);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return in_context(__func__, [&](CUctx_st& context) {
    Handles<CUgraph_st>::all().remove(&object_in(context, graph));
  });
}

CUresult cuGraphExecDestroy(CUgraphExec graph) {
  return in_context(__func__, [&](CUctx_st& context) {
    Handles<CUgraphExec_st>::all().remove(&object_in(context, graph));
  });
}
