#ifndef TNR_TRAIN_TRAINER_H
#define TNR_TRAIN_TRAINER_H

#include "train/batch_feed.h"
#include "train/predictor.h"
#include "train/training_step.h"

namespace tnr {

// Runs epochs of planned steps. The caller decides each epoch's order and rates, and when to stop.
class Trainer {
 public:
  Trainer(const Model& model, const Tensors& data, const tnr_optimizer_params& optimizer,
          int64_t batch_size, int64_t seed, Device& device);

  int64_t steps_per_epoch() const { return steps_per_epoch_; }
  int64_t steps_done() const { return steps_done_; }

  // `rates` holds one learning rate, or one for each step.
  void start_epoch(const Tensor& order, const Tensor& rates);
  // Takes steps until the epoch ends or the time is up. Where `poll` throws, the state is that
  // after the last whole step.
  void advance(double seconds, const Poll& poll);

  // Each output's mean over this epoch's steps so far. Where reading them would wait for the
  // device, there are none until the epoch ends.
  std::vector<double> means();
  // Each output's mean over other data, as in prediction.
  std::vector<double> evaluate(const Tensors& data, const Poll& poll);
  Tensors weights();

 private:
  int64_t first_row(int64_t step) const;
  void take_step(const Poll& poll);
  template <class Action>
  void advising_on_memory(const Action& action);

  std::shared_ptr<Arena> arena_;
  TrainingState state_;
  int64_t rows_;
  int64_t batch_size_;
  int64_t steps_per_epoch_;
  int64_t steps_done_;
  std::optional<BatchFeed> feed_;  // made last, since it takes what memory is left
  Predictor evaluator_;
  std::map<int64_t, Program> programs_;  // by batch size
  Tensor rates_;
};

}  // namespace tnr

#endif
