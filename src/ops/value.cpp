#include "ops/value.h"

#include <atomic>
#include <utility>

#include "device/queue.h"

namespace tnr {
namespace {

uint64_t next_node_id() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

Value leaf(const Tensor& tensor, Queue* queue) {
  auto node = std::make_shared<Node>();
  node->results.push_back(tensor);
  node->queue = queue;
  return {std::move(node), 0};
}

}  // namespace

Value::Value() = default;
Value::Value(std::shared_ptr<const Node> node, int port) : node_(std::move(node)), port_(port) {}
Value::Value(const Tensor& tensor) : Value(leaf(tensor, &queue_of(tensor))) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value Value::literal(const Tensor& tensor) { return leaf(tensor, nullptr); }
Value Value::placeholder(const Type& type, Queue* queue) { return leaf(Tensor(type), queue); }

Value Value::detached() const {
  return has_data() && node_->op != nullptr ? leaf(tensor(), node_->queue) : *this;
}

Node::Node() : id(next_node_id()) {}

// Frees a chain of nodes in a loop; recursion would overflow the stack on a long one.
Node::~Node() {
  Values pending = std::move(inputs);
  while (!pending.empty()) {
    const Value last = std::move(pending.back());
    pending.pop_back();
    if (last.node_.use_count() != 1) continue;
    Values& orphans = const_cast<Node&>(*last.node_).inputs;
    for (Value& orphan : orphans) pending.push_back(std::move(orphan));
    orphans.clear();
  }
}

}  // namespace tnr
