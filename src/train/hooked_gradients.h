#ifndef TNR_TRAIN_HOOKED_GRADIENTS_H
#define TNR_TRAIN_HOOKED_GRADIENTS_H

#include <optional>
#include <unordered_map>

#include "ops/op.h"
#include "train/hooks.h"

namespace tnr {

// Sends each gradient to its bucket as soon as the backward pass has it, which is on passing the
// weight's first use. So the order follows from the network alone, and is that of every process.
class HookedGradients {
 public:
  // `variables` are the watched forms of the weights numbered `trained`. `anchor` is any symbol.
  // An idle process hands over zeros.
  HookedGradients(const Hooks& hooks, const std::vector<size_t>& trained, const Values& variables,
                  Value anchor, bool is_idle);
  HookedGradients(const HookedGradients&) = delete;
  HookedGradients& operator=(const HookedGradients&) = delete;

  // For the forward pass: a node's operands, with a mark on the variables among them.
  Values marked(Values operands);
  // After the backward pass: each variable's place in its bucket, which finish() fills.
  Values places();
  void finish(Queue& queue) { buckets().finish(queue); }

 private:
  struct OwnOp : Op {
    HookedGradients* owner = nullptr;
  };
  static HookedGradients& owner_of(const Call& call);

  const Value& mark_of(size_t variable);
  void hand_over(size_t variable, const Value& gradient);
  void hand_over_zeros_until(size_t waiting);
  Buckets& buckets();

  const Hooks& hooks_;
  std::vector<size_t> trained_;
  Values variables_, marks_, places_;
  std::unordered_map<const Node*, size_t> numbers_;  // of the variables
  Value anchor_;
  bool is_idle_;
  OwnOp mark_, hand_over_;
  std::vector<size_t> waiting_;  // the marked variables, by their first use
  std::vector<Buckets::Gradient> handed_;
  std::optional<Buckets> buckets_;
};

}  // namespace tnr

#endif
