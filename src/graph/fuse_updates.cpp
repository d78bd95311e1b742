#include "graph/fuse_updates.h"

#include <algorithm>
#include <utility>

namespace tnr {
namespace {

using Position = Launches::iterator;

bool has_decay(const tnr_optimizer_params& params) { return params.l2 != 0 || params.decay != 0; }

// Whether two updates differ at most in that one has no decay.
bool are_alike(const Launch& first, const Launch& second) {
  const auto a = first.read_params<tnr_optimizer_params>();
  const auto b = second.read_params<tnr_optimizer_params>();
  return first.operand_count() == second.operand_count() &&
         first.operands[0].dtype() == second.operands[0].dtype() && a.optimizer == b.optimizer &&
         a.beta1 == b.beta1 && a.beta2 == b.beta2 && a.epsilon == b.epsilon &&
         (!has_decay(a) || !has_decay(b) || (a.l2 == b.l2 && a.decay == b.decay));
}

Position end_of_updates(Position first, Position end) {
  auto next = first;
  const auto suits = [&](const Launch& earlier) {
    return are_alike(earlier, *next) && !must_keep_order(earlier, *next);
  };
  while (next != end && next - first < TNR_MAX_OPTIMIZER_STEPS &&
         next->kernel == TNR_KERNEL_OPTIMIZER_STEP && std::all_of(first, next, suits))
    ++next;
  return next;
}

Launch joint_update(Position first, Position end) {
  tnr_optimizer_steps_params params{first->read_params<tnr_optimizer_params>(), 0};
  Tensors inputs;
  Tensors outputs;
  for (auto update = first; update != end; ++update) {
    const auto first_output = update->operands.begin() + update->input_count;
    inputs.insert(inputs.end(), update->operands.begin(), first_output);
    outputs.insert(outputs.end(), first_output, update->operands.end());
    const auto own = update->read_params<tnr_optimizer_params>();
    if (!has_decay(own)) continue;
    params.each = own;
    params.decays |= 1ULL << (update - first);
  }
  Launch joint{TNR_KERNEL_OPTIMIZER_STEPS, static_cast<int32_t>(inputs.size()), inputs, params};
  joint.operands.insert(joint.operands.end(), outputs.begin(), outputs.end());
  return joint;
}

}  // namespace

Launches fuse_updates(Launches launches, Device& device) {
  Launches fused;
  for (auto next = launches.begin(); next != launches.end();) {
    const auto end = std::max(end_of_updates(next, launches.end()), next + 1);
    if (end - next > 1) {
      if (Launch joint = joint_update(next, end); accepts(device, joint)) {
        fused.push_back(std::move(joint));
        next = end;
      }
    }
    for (; next != end; ++next) fused.push_back(std::move(*next));
  }
  return fused;
}

}  // namespace tnr
