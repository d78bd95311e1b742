#include "graph/fold_batch_norm.h"

#include <algorithm>
#include <unordered_set>

#include "graph/traverse.h"
#include "ops/functions.h"
#include "ops/registry.h"

namespace tnr {
namespace {

bool has_constant_weights(const Value& layer, size_t inputs) {
  const Values& all = layer.node().inputs;
  return std::all_of(all.begin() + 1, all.begin() + static_cast<std::ptrdiff_t>(inputs),
                     [&](const Value& x) { return x.has_data() && x.dtype() == layer.dtype(); });
}

bool can_fold(const Value& norm, const Readers& readers) {
  if (!is_made_by(norm, "batch_norm") || !has_constant_weights(norm, 5)) return false;
  const Value& layer = norm.node().inputs[0];
  return (is_made_by(layer, "conv") || is_made_by(layer, "linear")) &&
         !call_of(layer.node()).flag("relu") && readers.at(&layer.node()) == 1 &&
         has_constant_weights(layer, layer.node().inputs.size());
}

// The inputs are the layer's result, the scale, the shift, the mean and the variance.
Values folded(const Call& norm) {
  const Call layer = call_of(norm[0].node());
  const Value gain = norm[1] / sqrt(norm[4] + norm.number("epsilon"));
  const Value centred = layer.arity() == 3 ? layer[2] - norm[3] : -norm[3];
  const Value weights = layer[1] * as_last_axis(gain, layer[1].rank());
  return apply_all(layer.op, {layer[0], weights, centred * gain + norm[2]}, layer.attrs);
}

}  // namespace

Values fold_batch_norms(const Values& outputs) {
  const Values nodes = graph_of(outputs);
  const Readers readers = count_readers(nodes, outputs);
  std::unordered_set<const Node*> norms;
  for (const Value& value : nodes) {
    if (can_fold(value, readers)) norms.insert(&value.node());
  }
  if (norms.empty()) return outputs;
  return rebuild(outputs, {}, [&](const Node& original, const Values& inputs) {
    return norms.count(&original) > 0 ? folded({*original.op, inputs, original.attrs})
                                      : same_node(original, inputs);
  });
}

Values inlined_except_batch_norm(const Node& original, const Values& inputs) {
  return (original.op == &op_named("batch_norm") ? same_node : inlined_node)(original, inputs);
}

}  // namespace tnr
