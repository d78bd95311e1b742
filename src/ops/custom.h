// Operators that other packages register through api.h.
#ifndef TNR_OPS_CUSTOM_H
#define TNR_OPS_CUSTOM_H

#include <tnr/api.h>

#include "core/library_pin.h"
#include "ops/op.h"

namespace tnr {

// One registration. Each call to it holds a reference, so `release` comes last.
struct Callbacks {
  explicit Callbacks(const tnr_operator& op)
      : c(op), pin(op.compose, op.infer, op.kernel, op.gradient, op.release) {}
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;
  ~Callbacks() {
    if (c.release != nullptr) c.release(c.closure);
  }

  tnr_operator c;  // its name and attributes are the caller's, and not to be read
  LibraryPin pin;
};

void register_custom_op(const tnr_operator* op);
void unregister_custom_op(std::string_view name);

inline bool is_custom_name(std::string_view name) { return name.find("::") != name.npos; }
// Nodes point to the record, so it lasts for good. Its rules fail while it is not registered.
const Op& custom_op_named(std::string_view name);
std::vector<const Op*> custom_ops();
std::shared_ptr<const Callbacks> callbacks_of(const Op& op);
[[noreturn]] void refuse_changed_op(const Op& op);

// Gives `op` the rules that call back.
void add_custom_rules(Op& op, const tnr_operator& from);

}  // namespace tnr

#endif
