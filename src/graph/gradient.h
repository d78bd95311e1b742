#ifndef TNR_GRAPH_GRADIENT_H
#define TNR_GRAPH_GRADIENT_H

#include "ops/value.h"

namespace tnr {

// Reverse-mode differentiation, for tensors and symbols alike. Compute an output from
// variables(), then ask for gradients(). These nest: the gradients of an inner one are values
// like any other to an outer one that is still open.
class GradientTape {
 public:
  explicit GradientTape(const Values& values);
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;
  ~GradientTape() { close(); }

  const Values& variables() const { return variables_; }
  // The gradient of a one-number output for each variable. Closes the tape. With
  // `skips_missing`, missing values that the output leaves out do not make the gradient NaN.
  Values gradients(const Value& output, bool skips_missing = false);
  void close() { tape_->open = false; }

 private:
  std::shared_ptr<Tape> tape_;
  Values variables_;
};

}  // namespace tnr

#endif
