#ifndef TNR_GRAPH_FUSE_UPDATES_H
#define TNR_GRAPH_FUSE_UPDATES_H

#include "graph/launch.h"

namespace tnr {

// Joins each run of the optimizer's launches into one of TNR_KERNEL_OPTIMIZER_STEPS, on a device
// that has it. Most weights are so small that starting a launch takes longer than their update.
Launches fuse_updates(Launches launches, Device& device);

}  // namespace tnr

#endif
