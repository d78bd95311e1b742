#include "graph/fuse_activation.h"

#include <unordered_set>

#include "graph/traverse.h"
#include "ops/apply.h"

namespace tnr {

Values fuse_activations(const Values& outputs) {
  const Values nodes = graph_of(outputs);
  const Readers readers = count_readers(nodes, outputs);
  std::unordered_set<const Node*> hosts;
  std::unordered_set<const Node*> folded;
  for (const Value& value : nodes) {
    if (!is_made_by(value, "relu")) continue;
    const Value& source = value.node().inputs[0];
    if (is_leaf(source) || source.port() != 0 || readers.at(&source.node()) != 1) continue;
    if (source.node().op->find_spec("relu") == nullptr) continue;
    hosts.insert(&source.node());
    folded.insert(&value.node());
  }
  if (folded.empty()) return outputs;

  return rebuild(outputs, {}, [&](const Node& original, const Values& inputs) {
    if (folded.count(&original) > 0) return inputs;
    if (hosts.count(&original) == 0) return same_node(original, inputs);
    return apply_all(*original.op, inputs, with(original.attrs, {"relu", true}));
  });
}

}  // namespace tnr
