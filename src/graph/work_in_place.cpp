#include "graph/work_in_place.h"

#include <algorithm>

#include "graph/chain.h"

namespace tnr {

bool may_overwrite(const Launch& launch, int input, int output) {
  const bool allowed =
      launch.kernel == TNR_KERNEL_CHAIN
          ? chain_may_overwrite(launch, input, output)
          : launch.kernel == TNR_KERNEL_UNARY || launch.kernel == TNR_KERNEL_BINARY;
  const Tensor& from = launch.operands[input];
  const Tensor& to = launch.operands[output];
  if (!allowed || !is_whole_buffer(from) || !is_whole_buffer(to)) return false;
  const Tensor moved = to.rebased(from.storage());
  return std::all_of(launch.operands.begin(), launch.operands.end(), [&](const Tensor& operand) {
    return memory_of(operand) != memory_of(from) || is_same_view(operand, moved);
  });
}

}  // namespace tnr
