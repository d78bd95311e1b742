#ifndef TNR_GRAPH_LAUNCH_H
#define TNR_GRAPH_LAUNCH_H

#include <cstring>

#include "device/device.h"

namespace tnr {

// In place of a kernel's number.
constexpr int32_t kHostCall = -1;

// A recorded kernel call or host call.
struct Launch {
  int32_t kernel;
  int32_t input_count;
  Tensors operands;  // the inputs, then the outputs
  Params params;
  HostCall host_call{};

  int operand_count() const { return static_cast<int>(operands.size()); }
  template <class Struct>
  Struct read_params() const {
    Struct copy;
    std::memcpy(&copy, params.data(), sizeof copy);
    return copy;
  }
};

using Launches = std::vector<Launch>;

// Whether a tensor is the program's own, and has yet to get an address.
inline bool is_unplaced(const Tensor& tensor) { return tensor.storage()->data() == nullptr; }

// Equal for tensors that may overlap. One variable can have several stand-ins.
inline const void* memory_of(const Tensor& tensor) {
  return is_unplaced(tensor) ? tensor.storage().get() : tensor.storage()->data();
}

// Whether two tensors have the same elements at the same positions.
bool is_same_view(const Tensor& a, const Tensor& b);
// Whether a tensor is the program's own, and fills its storage.
bool is_whole_buffer(const Tensor& tensor);

// Whether either launch writes memory that the other uses.
bool must_keep_order(const Launch& a, const Launch& b);

bool accepts(Device& device, const Launch& launch);

}  // namespace tnr

#endif
