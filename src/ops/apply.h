#ifndef TNR_OPS_APPLY_H
#define TNR_OPS_APPLY_H

#include "ops/op.h"

namespace tnr {

class Device;

// Applies an operator. On tensors it runs now, on their queue; with a symbol among the inputs it
// adds a node. Either way its types and shapes are checked here.
Values apply_all(const Op& op, Values inputs, const Attrs& attrs = {});

// The first result of the operator of this name.
Value apply_op(std::string_view name, std::initializer_list<Value> inputs, const Attrs& attrs = {});

// The type that an operator's promotion gives to operands whose widest type is `widest`.
DType promoted(Promotion promotion, DType widest);

// A value that is `tape`'s to follow, and a graph's to find, in place of `value`.
Value watched(const Value& value, const std::shared_ptr<Tape>& tape);

// The value on another device. Gradients flow back to where it was.
Value moved(const Value& value, Device& device);

}  // namespace tnr

#endif
