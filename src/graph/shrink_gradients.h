#ifndef TNR_GRAPH_SHRINK_GRADIENTS_H
#define TNR_GRAPH_SHRINK_GRADIENTS_H

#include "ops/value.h"

namespace tnr {

// Takes work of the backward pass off the largest tensors. A ReLU's gate and a bias's sum move to
// the small side of max pooling. A bias before batch norm, which cancels it, gets a zero gradient.
Values shrink_gradients(const Values& outputs);

}  // namespace tnr

#endif
