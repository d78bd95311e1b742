#ifndef TNR_GRAPH_FUSE_NORM_GRADIENT_H
#define TNR_GRAPH_FUSE_NORM_GRADIENT_H

#include "graph/launch.h"

namespace tnr {

// Where batch norm ends in a ReLU, lets its gradient's kernel apply the ReLU's gate too. That
// kernel finds the signs from the input, which it reads anyway. The gate is left unread.
void fuse_norm_gradients(Launches& launches, Device& device);

}  // namespace tnr

#endif
