#include "cpu/chain.h"

#include <algorithm>

#include "cpu/element_types.h"
#include "cpu/staged_input.h"

namespace tnr::cpu {
namespace {

constexpr int64_t kLongestBlock = 512;
constexpr int64_t kSlotBytes = kLongestBlock * sizeof(float);
constexpr int kMostSlots = TNR_MAX_CHAIN_OPERANDS + TNR_MAX_CHAIN_STEPS;

using Mappings = std::array<Mapping, TNR_MAX_CHAIN_STEPS>;

// Whole rows where they are short, so that a broadcast row is staged once for all blocks.
int64_t block_length(const tnr_view& result) {
  int64_t row = 1;
  for (int axis = result.rank - 1; axis >= 0 && row * result.shape[axis] <= kLongestBlock; --axis)
    row *= result.shape[axis];
  return kLongestBlock / row * row;
}

void run_blocks(const tnr_call& call, const Mappings& mappings, Interval elements, int64_t length,
                char* buffers) {
  const auto& params = params_of<tnr_chain_params>(call);
  std::array<char*, kMostSlots> slots;
  for (int i = 0; i < kMostSlots; ++i) slots[i] = buffers + i * kSlotBytes;
  std::array<StagedInput, TNR_MAX_CHAIN_OPERANDS> inputs;
  for (int i = 0; i < call.input_count; ++i) inputs[i].open(call.inputs[i], slots[i]);

  for (int64_t first = elements.first; first < elements.end; first += length) {
    const int64_t count = std::min(length, elements.end - first);
    for (int i = 0; i < call.input_count; ++i) slots[i] = inputs[i].block(first, count);
    for (int i = 0; i < call.output_count; ++i) {
      const tnr_view& output = call.outputs[i];
      slots[call.input_count + i] = data_of<char>(output) + first * element_size(output.dtype);
    }
    for (int i = 0; i < params.count; ++i) {
      const tnr_chain_step& step = params.steps[i];
      const unsigned char* from = step.inputs;
      mappings[i].apply(
          {{slots[step.output], slots[from[0]], slots[from[1]], slots[from[2]]}, count, nullptr});
    }
  }
}

}  // namespace

bool can_run_chain(const tnr_call& call, StepMapping mapping_of) {
  const auto& params = params_of<tnr_chain_params>(call);
  return std::all_of(params.steps, params.steps + params.count,
                     [&](const tnr_chain_step& step) { return mapping_of(step).apply != nullptr; });
}

void run_chain(Context& context, const tnr_call& call, StepMapping mapping_of) {
  const auto& params = params_of<tnr_chain_params>(call);
  Mappings mappings;
  double cost = 0;
  for (int i = 0; i < params.count; ++i) {
    mappings[i] = mapping_of(params.steps[i]);
    cost += mappings[i].cost;
  }
  const int64_t count = element_count(call.outputs[0]);
  const int64_t length = block_length(call.outputs[0]);
  constexpr int64_t kThreadBytes = kMostSlots * kSlotBytes;
  char* buffers = context.shared.get<char>(context.pool.size() * kThreadBytes);
  share_items(
      context, ceil_divide(count, length), cost * static_cast<double>(count),
      [&](Interval blocks, int thread) {
        const Interval elements{blocks.first * length, std::min(blocks.end * length, count)};
        run_blocks(call, mappings, elements, length, buffers + thread * kThreadBytes);
      });
}

}  // namespace tnr::cpu
