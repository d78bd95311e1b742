#ifndef TNR_GRAPH_FOLD_BATCH_NORM_H
#define TNR_GRAPH_FOLD_BATCH_NORM_H

#include "ops/op.h"

namespace tnr {

// Folds each batch norm into the weights of the convolution or dense layer before it, where all
// of these are constants and nothing else reads that layer's result.
Values fold_batch_norms(const Values& outputs);

// As inlined_node(), but leaves the batch norms for this pass to find.
Values inlined_except_batch_norm(const Node& original, const Values& inputs);

}  // namespace tnr

#endif
