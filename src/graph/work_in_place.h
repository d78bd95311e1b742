#ifndef TNR_GRAPH_WORK_IN_PLACE_H
#define TNR_GRAPH_WORK_IN_PLACE_H

#include "graph/launch.h"

namespace tnr {

// Whether a launch may write this output over this input, given that nothing reads the input
// afterwards. Both are positions among its operands.
bool may_overwrite(const Launch& launch, int input, int output);

}  // namespace tnr

#endif
