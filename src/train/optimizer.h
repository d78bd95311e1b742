#ifndef TNR_TRAIN_OPTIMIZER_H
#define TNR_TRAIN_OPTIMIZER_H

#include "device/queue.h"

namespace tnr {

// How many running averages the optimizer keeps for each weight.
int moment_count(const tnr_optimizer_params& optimizer);

// Changes `state`, the weights and then their moments, in place. All are dense vectors.
void optimizer_step(Queue& queue, const tnr_optimizer_params& optimizer, const Tensor& gradient,
                    const Tensor& rate, const Tensor& step, const Tensors& state);

}  // namespace tnr

#endif
