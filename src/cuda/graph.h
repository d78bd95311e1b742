#ifndef TNR_CUDA_GRAPH_H
#define TNR_CUDA_GRAPH_H

#include "cuda/context.h"

namespace tnr::cuda {

// Calls captured once and launched as one, since small networks are bound by launches.
class Graph {
 public:
  Graph(Context& context, const tnr_call* calls, size_t count);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  void replay();

 private:
  void capture(const tnr_call* calls, size_t count);

  // The temporaries whose addresses the graph holds.
  struct Temporaries {
    explicit Temporaries(BlockCache& cache) : cache(cache) { ++cache.graphs; }
    Temporaries(const Temporaries&) = delete;
    Temporaries& operator=(const Temporaries&) = delete;
    ~Temporaries() {
      cache.take_back(blocks);
      --cache.graphs;
    }
    BlockCache& cache;
    BlockCache::GraphBlocks blocks;
  };

  Context& context_;
  Temporaries temporaries_;
  Owned executable_;
};

}  // namespace tnr::cuda

#endif
