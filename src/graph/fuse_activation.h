#ifndef TNR_GRAPH_FUSE_ACTIVATION_H
#define TNR_GRAPH_FUSE_ACTIVATION_H

#include "ops/value.h"

namespace tnr {

// Folds each ReLU into the operator before it, where that operator can take one and nothing else
// reads its result. This saves a pass over the result, and its memory.
Values fuse_activations(const Values& outputs);

}  // namespace tnr

#endif
