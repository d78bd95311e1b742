// Times a program's kernel calls, and works out from their operands what each one is for.
#ifndef TNR_TRAIN_PROFILE_H
#define TNR_TRAIN_PROFILE_H

#include <string>

#include "train/training_step.h"

namespace tnr {

struct CallProfile {
  std::string work;  // what its kernel does, in a user's words
  std::string pass = "forward";
  int weight = -1;        // the weight that it reads, or whose gradient it gives; -1 for none
  double operations = 0;  // of its products, by the direct algorithm
  double seconds = 0;     // the median of its runs
};

// `batch` has a tensor for each input. These run for about `seconds`, and at least twice.
std::vector<CallProfile> profile_training(const TrainingState& state, const Tensors& batch,
                                          double seconds, const Poll& poll);
std::vector<CallProfile> profile_prediction(const Model& model, Device& device,
                                            const Tensors& batch, double seconds, const Poll& poll);

}  // namespace tnr

#endif
