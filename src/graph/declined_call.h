#ifndef TNR_GRAPH_DECLINED_CALL_H
#define TNR_GRAPH_DECLINED_CALL_H

#include "device/device.h"

namespace tnr {

// Runs a planned call. A device may come to decline a convolution or a recurrent layer that it
// accepted for the plan, as when cuDNN refuses to run it. Its decomposition then runs in its place.
void run_or_decompose(Device& device, const tnr_call& call);

}  // namespace tnr

#endif
