#include "cuda/graph.h"

#include <exception>

#include "cuda/dispatch.h"

namespace tnr::cuda {

Graph::Graph(Context& context, const tnr_call* calls, size_t count)
    : context_(context),
      temporaries_{context.blocks, {}},
      executable_(context.card.driver().cuGraphExecDestroy) {
  Card& card = context.card;
  const DriverApi& driver = card.driver();
  // The relaxed mode allows an allocation, should the cache lack a block, and leaves other
  // threads of the process free to use CUDA meanwhile.
  card.check(driver.cuStreamBeginCapture(context.stream, kCU_STREAM_CAPTURE_MODE_RELAXED),
             "capturing a graph");
  context.blocks.keep_released_in(&temporaries_.blocks);
  std::exception_ptr failure;
  try {
    for (size_t i = 0; i < count; ++i) run_call(context, calls[i]);
  } catch (...) {
    failure = std::current_exception();  // the stream must leave its capture first
  }
  context.blocks.keep_released_in(nullptr);
  Owned graph(driver.cuGraphDestroy);
  const int result = driver.cuStreamEndCapture(context.stream, graph.receiver());
  if (failure) std::rethrow_exception(failure);
  card.check(result, "capturing a graph");
  card.check(driver.cuGraphInstantiateWithFlags(executable_.receiver(), graph, 0),
             "capturing a graph");
}

void Graph::replay() {
  context_.card.check(context_.card.driver().cuGraphLaunch(executable_, context_.stream),
                      "computing");
}

}  // namespace tnr::cuda
