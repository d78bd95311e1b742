#ifndef TNR_TRAIN_HOOKS_H
#define TNR_TRAIN_HOOKS_H

#include <tnr/api.h>

#include <string>

#include "device/device.h"

namespace tnr {

// Other packages' code that sees one member's gradients. See api.h.
struct Hooks {
  // The one that sums over processes, or null.
  const tnr_hook* summing() const;
  // Sums a dense tensor over the processes, in place.
  void sum(const Tensor& tensor) const;
  void abandon() const noexcept;

  // A hook may change a bucket until it finishes, so each starts when the one before has finished.
  // Only the first works during the backward pass.
  std::vector<std::shared_ptr<const tnr_hook>> list;
  std::vector<std::string> weight_names;
  int32_t member = 0;
};

// Records the calls that pack one step's gradients into buckets, and hand those to the hooks.
class Buckets {
 public:
  struct Gradient {
    size_t weight;
    Type type;
  };

  // The gradients are listed in the order in which they will be added.
  Buckets(const Hooks& hooks, const std::vector<Gradient>& gradients);

  // Gives the next gradient's place in its bucket, as a vector.
  Tensor add(Queue& queue, const Tensor& gradient);
  // After this, the places hold what the hooks have made of the gradients.
  void finish(Queue& queue);

 private:
  class Exchange;

  std::shared_ptr<Exchange> exchange_;  // the part that outlives the recording
  Tensors buckets_;
  size_t parts_in_last_ = 0;
};

}  // namespace tnr

#endif
