#ifndef TNR_GRAPH_FUSE_CHAINS_H
#define TNR_GRAPH_FUSE_CHAINS_H

#include "graph/launch.h"

namespace tnr {

// Joins element-wise launches that share operands into launches of TNR_KERNEL_CHAIN. What only a
// chain reads then never leaves the nearest cache. Results stay the same to the bit.
Launches fuse_chains(Launches launches, const Tensors& outputs, Device& device);

}  // namespace tnr

#endif
