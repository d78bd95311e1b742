#ifndef TNR_GRAPH_COMPILED_FUNCTION_H
#define TNR_GRAPH_COMPILED_FUNCTION_H

#include <optional>

#include "graph/passes.h"
#include "graph/program.h"
#include "ops/value.h"

namespace tnr {

// A graph over placeholders, planned at its first run for the layouts that its arguments have.
class CompiledFunction {
 public:
  CompiledFunction(Values inputs, Values outputs, Passes passes = Passes::all());

  // False where the outputs depend on another placeholder, or on an open gradient.
  bool is_self_contained() const;
  Tensors run(const Tensors& arguments, const Poll& poll);

 private:
  void check(const Tensors& arguments) const;
  Program plan(const Tensors& arguments) const;

  Values inputs_, outputs_;
  Passes passes_;
  std::optional<Program> program_;
};

}  // namespace tnr

#endif
