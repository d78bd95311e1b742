#include "graph/fuse_activation.h"

#include <unordered_set>

#include "graph/traverse.h"
#include "ops/apply.h"

namespace tnr {

Values fuse_activations(const Values& outputs) {
  const Values nodes = graph_of(outputs);
  std::unordered_map<const Node*, int> readers;  // of each node's first result
  const auto count_readers = [&](const Values& values) {
    for (const Value& value : values) readers[&value.node()] += value.port() == 0 ? 1 : 0;
  };
  count_readers(outputs);
  for (const Value& value : nodes) count_readers(value.node().inputs);

  std::unordered_set<const Node*> hosts;
  std::unordered_set<const Node*> folded;
  for (const Value& value : nodes) {
    if (!is_made_by(value, "relu")) continue;
    const Value& source = value.node().inputs[0];
    if (is_leaf(source) || source.port() != 0 || readers[&source.node()] != 1) continue;
    if (source.node().op->find_spec("relu") == nullptr) continue;
    hosts.insert(&source.node());
    folded.insert(&value.node());
  }

  return rebuild(outputs, {}, [&](const Node& original, const Values& inputs) {
    if (folded.count(&original) > 0) return inputs;
    if (hosts.count(&original) == 0) return same_node(original, inputs);
    return apply_all(*original.op, inputs, with(original.attrs, {"relu", true}));
  });
}

}  // namespace tnr
