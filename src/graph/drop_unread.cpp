#include "graph/drop_unread.h"

#include <algorithm>
#include <unordered_set>

namespace tnr {

void drop_unread(Launches& launches, const Tensors& outputs) {
  std::unordered_set<const void*> read;
  for (const Tensor& output : outputs) read.insert(memory_of(output));
  const auto matters = [&](const Tensor& written) {
    return !is_unplaced(written) || read.count(memory_of(written)) > 0;
  };
  Launches kept;
  for (auto launch = launches.rbegin(); launch != launches.rend(); ++launch) {
    const Tensors& operands = launch->operands;
    if (!launch->host_call &&
        std::none_of(operands.begin() + launch->input_count, operands.end(), matters))
      continue;
    for (int i = 0; i < launch->input_count; ++i) read.insert(memory_of(operands[i]));
    kept.push_back(std::move(*launch));
  }
  std::reverse(kept.begin(), kept.end());
  launches = std::move(kept);
}

}  // namespace tnr
