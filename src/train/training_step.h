#ifndef TNR_TRAIN_TRAINING_STEP_H
#define TNR_TRAIN_TRAINING_STEP_H

#include "graph/program.h"
#include "train/model.h"

namespace tnr {

// Everything that a step reads and changes, on the device.
struct TrainingState {
  TrainingState(const Model& start, const tnr_optimizer_params& optimizer, int64_t seed,
                Device& device);

  Model model;  // its first output is each observation's loss; the others are metrics
  tnr_optimizer_params optimizer;
  std::vector<Tensors> moments;  // for each weight
  Tensor key;                    // the seed, and the number of steps taken
  Tensor rate;
  Tensor totals;  // of each output, over the rows seen since they were cleared
};

// Forward pass, backward pass and update for a batch of this size, as one program. Its inputs
// are the model's. It changes the state only at its very end.
Program plan_training_step(const TrainingState& state, int64_t rows,
                           const std::shared_ptr<Arena>& arena);

}  // namespace tnr

#endif
