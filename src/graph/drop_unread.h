#ifndef TNR_GRAPH_DROP_UNREAD_H
#define TNR_GRAPH_DROP_UNREAD_H

#include "graph/launch.h"

namespace tnr {

// Removes the launches that reach neither an output nor a tensor outside the program.
void drop_unread(Launches& launches, const Tensors& outputs);

}  // namespace tnr

#endif
