#ifndef TNR_GRAPH_PREPARE_WEIGHTS_H
#define TNR_GRAPH_PREPARE_WEIGHTS_H

#include "graph/launch.h"

namespace tnr {

// Has the device pack each fixed matrix of a product now, so that no run needs to. The product
// becomes a prepared convolution of one tap. Products that share a matrix share its packed form.
void prepare_weights(Launches& launches, Device& device);

}  // namespace tnr

#endif
