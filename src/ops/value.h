#ifndef TNR_OPS_VALUE_H
#define TNR_OPS_VALUE_H

#include <memory>
#include <vector>

#include "core/tensor.h"
#include "ops/attrs.h"

namespace tnr {

struct Node;
struct Op;
class Queue;

// While a tape is open, the values computed from those it watches remember how they were made.
struct Tape {
  uint64_t id = 0;
  bool open = true;
};

// One result of a node: a tensor where the numbers are known, a symbol where they are not.
// The special members are out of line, which keeps the operators' files quick to compile.
class Value {
 public:
  Value();
  Value(std::shared_ptr<const Node> node, int port);
  explicit Value(const Tensor& tensor);
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  // A constant in the host's memory that follows the other operands to their device.
  static Value literal(const Tensor& tensor);
  // A symbol that stands for any tensor of this type. `queue` is where that will live, if known.
  static Value placeholder(const Type& type, Queue* queue = nullptr);

  explicit operator bool() const { return node_ != nullptr; }
  const Node& node() const { return *node_; }
  int port() const { return port_; }
  Value sibling(int port) const { return {node_, port}; }

  const Tensor& tensor() const;
  const Type& type() const { return tensor().type(); }
  DType dtype() const { return tensor().dtype(); }
  const Shape& shape() const { return tensor().shape(); }
  int rank() const { return tensor().rank(); }

  bool has_data() const { return tensor().storage() != nullptr; }
  bool tracked() const;
  // A tensor's numbers without their history.
  Value detached() const;

 private:
  friend struct Node;
  std::shared_ptr<const Node> node_;
  int port_ = 0;
};

using Values = std::vector<Value>;

struct Node {
  Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  uint64_t id;             // rises with time, so it orders any graph
  const Op* op = nullptr;  // null for constants and placeholders
  Attrs attrs;
  Values inputs;  // kept by symbols and by tracked tensors
  Tensors results;
  std::shared_ptr<Tape> tape;  // the outermost that was open among the inputs
  Queue* queue = nullptr;      // null for literals, and for symbols that have no device yet
  bool in_network = false;     // depends on a network's input or weights
};

inline const Tensor& Value::tensor() const { return node_->results[port_]; }
inline bool Value::tracked() const { return node_->tape && node_->tape->open; }

}  // namespace tnr

#endif
