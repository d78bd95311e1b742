#ifndef TNR_GRAPH_CANCEL_PERMUTES_H
#define TNR_GRAPH_CANCEL_PERMUTES_H

#include "ops/value.h"

namespace tnr {

// Moves each permutation of axes past the element-wise operators after it, and joins those that
// meet. A permutation is only a view, so this saves no work itself. But models that keep their
// channels first have one around every layer, which would hide the layers from the other passes.
Values cancel_permutes(const Values& outputs);

}  // namespace tnr

#endif
