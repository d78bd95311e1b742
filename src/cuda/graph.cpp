#include "cuda/graph.h"

#include <exception>

#include "core/error.h"
#include "cuda/dispatch.h"
#include "cuda/events.h"

namespace tnr::cuda {

Graph::Graph(Context& context, const tnr_call* calls, size_t count)
    : context_(context),
      temporaries_(context.blocks),
      executable_(context.card.driver().cuGraphExecDestroy) {
  const int64_t launches = event_total("launches");
  try {
    capture(calls, count);
  } catch (const std::exception& error) {
    count_event("capture_errors", error.what());  // the engine goes on with plain launches
    throw;
  }
  count_event("graph_captures", join({count, " calls, ", event_total("launches") - launches,
                                      " launches of tnr's kernels"}));
}

void Graph::capture(const tnr_call* calls, size_t count) {
  Card& card = context_.card;
  const DriverApi& driver = card.driver();
  // The relaxed mode allows an allocation, should the cache lack a block, and leaves other
  // threads of the process free to use CUDA meanwhile.
  card.check(driver.cuStreamBeginCapture(context_.stream, kCU_STREAM_CAPTURE_MODE_RELAXED),
             "capturing a graph");
  context_.blocks.keep_released_in(&temporaries_.blocks);
  std::exception_ptr failure;
  try {
    for (size_t i = 0; i < count; ++i) run_call(context_, calls[i]);
  } catch (...) {
    failure = std::current_exception();  // the stream must leave its capture first
  }
  context_.blocks.keep_released_in(nullptr);
  Owned graph(driver.cuGraphDestroy);
  const int result = driver.cuStreamEndCapture(context_.stream, graph.receiver());
  if (failure) std::rethrow_exception(failure);
  card.check(result, "capturing a graph");
  card.check(driver.cuGraphInstantiateWithFlags(executable_.receiver(), graph, 0),
             "capturing a graph");
}

void Graph::replay() {
  context_.card.check(context_.card.driver().cuGraphLaunch(executable_, context_.stream),
                      "computing");
  count_event("graph_replays");
}

}  // namespace tnr::cuda
