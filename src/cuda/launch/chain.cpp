// A chain's kernel is named by its steps and its operands' types. Sizes, strides and constants are
// arguments, so one cubin serves every layer and batch of that form.
#include <array>

#include "core/error.h"
#include "cuda/events.h"
#include "cuda/kernels/elementwise.h"
#include "cuda/launch/catalogue.h"
#include "cuda/launch/families.h"
#include "cuda/launch/walk.h"

namespace tnr::cuda::own {
namespace {

const tnr_view& chain_operand(const tnr_call& call, int i) {
  return i < call.input_count ? call.inputs[i] : call.outputs[i - call.input_count];
}

}  // namespace

KernelName chain_kernel_name(const tnr_call& call, bool wide_indices) {
  unsigned bools = 0;
  for (int i = 0; i < call.input_count + call.output_count; ++i) {
    if (chain_operand(call, i).dtype == TNR_BOOL) bools |= 1U << i;
  }
  std::string name = join({"chain<", wide_indices ? "long long, " : "int, ", call.input_count, ", ",
                           call.output_count, ", ", bools});
  const auto& params = params_of<tnr_chain_params>(call);
  for (int i = 0; i < params.count; ++i) {
    const tnr_chain_step& step = params.steps[i];
    name += join({", tnr::cuda::Step<", step.kernel, ", ", step.function, ", ", step.output, ", ",
                  step.inputs[0], ", ", step.inputs[1], ", ", step.inputs[2], ">"});
  }
  return {"chain.cu", name + ">"};
}

void chain(Context& context, const tnr_call& call) {
  std::array<const tnr_view*, TNR_MAX_CHAIN_OPERANDS> walked{call.outputs};
  for (int i = 0; i < call.input_count; ++i) walked.at(i + 1) = &call.inputs[i];
  const Walk walk(walked.data(), call.input_count + 1);
  ChainArguments arguments{walk.axes<TNR_MAX_CHAIN_OPERANDS>(), {}};
  for (int i = 0; i < call.input_count + call.output_count; ++i) {
    arguments.data[i] = chain_operand(call, i).data;
  }
  launch_items(context, chain_kernel_name(call, is_wide(context, call)), walk.count(), arguments);
  count_event("chain_launches");
}

}  // namespace tnr::cuda::own
