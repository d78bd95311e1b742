// An operator is one record: its name, attributes, shape rule, kernel, gradient and
// decomposition. Gradients and decompositions are written with apply_all(), so they serve tensors
// and symbols alike, on every device and to any order.
#ifndef TNR_OPS_OP_H
#define TNR_OPS_OP_H

#include <deque>
#include <string_view>

#include "core/error.h"
#include "device/queue.h"
#include "ops/value.h"

namespace tnr {

// One use of an operator.
struct Call {
  const Op& op;
  const Values& inputs;
  const Attrs& attrs;

  int arity() const { return static_cast<int>(inputs.size()); }
  const Value& operator[](int input) const { return inputs[input]; }
  const Tensor& tensor(int input) const { return inputs[input].tensor(); }

  const Attr& attr(const char* name) const;
  int64_t integer(const char* name) const { return attr(name).integer; }
  bool flag(const char* name) const { return attr(name).integer != 0; }
  double number(const char* name) const { return attr(name).number; }
  const Dims& integers(const char* name) const { return attr(name).integers; }
  DType dtype(const char* name) const { return static_cast<DType>(attr(name).integer); }
  // The attributes "axis" and "axes", checked against the first input.
  int axis() const;
  const Dims& axes() const;
};

struct Run : Call {
  Queue& queue;
  const Types& types;  // of the results
};

struct Backward : Call {
  const Values& results;
  const Values& slopes;  // the gradient for each result; null where nothing flows in
  const std::vector<bool>& needed;

  const Value& result() const { return results[0]; }
  const Value& slope() const { return slopes[0]; }
  // The gradient that `rule` gives, computed only where it is wanted.
  template <class Rule>
  Value unless_unused(int input, const Rule& rule) const {
    return needed[input] ? rule() : Value();
  }
};

// What a training step offers to the operators that act differently in it.
class TrainingScope {
 public:
  virtual ~TrainingScope() = default;
  // Fresh numbers between 0 and 1 at every step.
  virtual Value uniform(const Type& type) = 0;
  // The number of this step, from 1.
  virtual Value step() = 0;
  // Gives a weight that the optimizer leaves alone its value for the next step.
  virtual void update(const Value& weight, const Value& next) = 0;

  // Whether other processes hold the rest of the batch.
  virtual bool is_shared() const = 0;
  // From an extent that grows with this process's rows, to the whole batch's.
  virtual int64_t whole_extent(int64_t extent) const = 0;
  // The sum over those processes. Applying its node's operator to another first input sums that.
  virtual Value over_processes(const Value& x) = 0;
};

// The type that the operands are cast to: their widest, and at least an integer or a float.
// Counting widens integers to int64; logical makes bools.
enum class Promotion { none, common, numeric, counting, floating, logical };

struct Op {
  using ShapeRule = Types (*)(const Call&);
  // Gives nothing where the device declines a fused kernel.
  using RunRule = Tensors (*)(const Run&);
  // Gives a gradient for each input, or null for zero. It may keep broadcast axes.
  using GradientRule = Values (*)(const Backward&);
  using Decomposition = Values (*)(const Call&);
  using TrainingRule = Values (*)(const Call&, TrainingScope&);
  static constexpr int kAnyNumber = 1 << 30;

  const char* name = "";
  int least_inputs = 0;
  int most_inputs = 0;
  int function = 0;  // which of its kernel's functions this is
  Promotion promotion = Promotion::none;
  int index_input = -1;  // an index, key or condition, which keeps its own type
  bool has_gradient = true;
  std::vector<AttrSpec> attrs;
  ShapeRule infer = nullptr;  // without one, the decomposition gives the types
  RunRule run = nullptr;
  GradientRule gradient = nullptr;  // without one, the decomposition is differentiated
  Decomposition decompose = nullptr;
  TrainingRule in_training = nullptr;

  Op& promotes(Promotion to);
  Op& indexed_by(int input);
  Op& needs(AttrKind kind, const char* attr);
  Op& takes(AttrKind kind, const Attr& fallback);
  Op& shaped(ShapeRule rule);
  Op& runs(RunRule rule, int kernel_function = 0);
  Op& differentiates(GradientRule rule);
  Op& without_gradient();
  Op& decomposes(Decomposition rule);
  Op& trains(TrainingRule rule);

  const AttrSpec* find_spec(std::string_view attr) const;
};

class OpList {
 public:
  Op& add(const char* name, int inputs) { return add(name, inputs, inputs); }
  Op& add(const char* name, int least_inputs, int most_inputs);
  const std::deque<Op>& all() const { return ops_; }

 private:
  std::deque<Op> ops_;
};

}  // namespace tnr

#endif
