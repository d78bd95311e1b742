#include "cuda/kernels/training.h"

#include <cmath>

#include "cuda/launch/families.h"
#include "cuda/launch/stages.h"
#include "cuda/launch/walk.h"

namespace tnr::cuda::own {
namespace {

float* floats(const tnr_view& view) { return static_cast<float*>(view.data); }

Stage along_rows(const Context& context, const tnr_view& x) {
  return parted_stage(context, x.shape[0], x.shape[1], Adjacent::elements);
}

Stage down_columns(const Context& context, const tnr_view& x) {
  return parted_stage(context, x.shape[1], x.shape[0], Adjacent::outputs);
}

// These kernels go over their elements again once the totals are known, so where there are parts,
// the last launch has the shape of the first.
void launch_normalization(Context& context, const tnr_call& call, Kernel kernel, const Stage& stage,
                          const NormArguments& arguments) {
  const KernelName& name = kernel_for(context, call, kernel, TNR_FLOAT32);
  if (stage.parts == 1) return launch_stage(context, name, stage, arguments);
  const Block totals = room_for_totals(context, stage);
  // A team reads a total for each member at no cost. More than that are joined beforehand.
  const bool few = stage.parts <= 1 << stage.size_bits;
  (few ? launch_stage<NormArguments>
       : launch_reduction<NormArguments>)(context, name, writing_to(stage, totals.data()),
                                          arguments);
  launch_stage(context, name, reading_from(stage, totals.data(), few ? stage.parts : 1), arguments);
}

NormArguments norm_arguments(const tnr_call& call, const tnr_view& x, const tnr_view& scale) {
  const auto& params = params_of<tnr_norm_params>(call);
  NormArguments arguments{};
  arguments.columns = x.shape[1];
  arguments.x = floats(x);
  arguments.scale = floats(scale);
  arguments.result = floats(call.outputs[0]);
  arguments.epsilon = static_cast<float>(params.epsilon);
  arguments.rectifies = params.activation == TNR_ACTIVATION_RELU;
  return arguments;
}

RunningAverage running_average(const tnr_view& values, double keeps, double takes) {
  return {floats(values), static_cast<float>(keeps), static_cast<float>(takes),
          static_cast<float>(std::log(keeps))};
}

}  // namespace

void normalize(Context& context, const tnr_call& call) {
  const tnr_view& x = call.inputs[0];
  NormArguments arguments = norm_arguments(call, x, call.inputs[1]);
  arguments.shift = floats(call.inputs[2]);
  arguments.mean = floats(call.outputs[1]);
  arguments.variance = floats(call.outputs[2]);
  if (call.kernel == TNR_KERNEL_BATCH_NORM) {
    launch_normalization(context, call, Kernel::batch_norm, down_columns(context, x), arguments);
  } else {
    launch_normalization(context, call, Kernel::layer_norm, along_rows(context, x), arguments);
  }
}

void normalize_gradient(Context& context, const tnr_call& call) {
  const tnr_view& x = call.inputs[1];
  NormArguments arguments = norm_arguments(call, x, call.inputs[2]);
  arguments.dy = floats(call.inputs[0]);
  arguments.mean = floats(call.inputs[3]);
  arguments.variance = floats(call.inputs[4]);
  arguments.dscale = floats(call.outputs[1]);
  arguments.dshift = floats(call.outputs[2]);
  const Stage columns = down_columns(context, x);
  if (call.kernel == TNR_KERNEL_BATCH_NORM_GRAD) {
    launch_normalization(context, call, Kernel::batch_norm_gradient, columns, arguments);
    return;
  }
  launch_normalization(context, call, Kernel::layer_norm_gradient, along_rows(context, x),
                       arguments);
  launch_reduction(context, kernel_for(context, call, Kernel::layer_parameter_gradient, x.dtype),
                   columns, arguments);
}

void softmax(Context& context, const tnr_call& call) {
  const tnr_view& x = call.inputs[call.input_count - 1];
  const Stage stage = whole_stage(context, x.shape[0], x.shape[1], Adjacent::elements);
  const Kernel kernel =
      call.kernel == TNR_KERNEL_SOFTMAX ? Kernel::softmax : Kernel::softmax_gradient;
  launch_stage(context, kernel_for(context, call, kernel, x.dtype), stage,
               SoftmaxArguments{stage, floats(x), floats(call.inputs[0]), floats(call.outputs[0])});
}

void cross_entropy(Context& context, const tnr_call& call) {
  const tnr_view& scores = call.inputs[0];
  const Stage stage = whole_stage(context, scores.shape[0], scores.shape[1], Adjacent::elements);
  launch_stage(
      context, kernel_for(context, call, Kernel::cross_entropy, scores.dtype), stage,
      CrossEntropyArguments{stage, floats(scores), static_cast<const int*>(call.inputs[1].data),
                            floats(call.outputs[0]), floats(call.outputs[1]), context.fault()});
}

void optimizer_step(Context& context, const tnr_call& call) {
  const auto& params = params_of<tnr_optimizer_params>(call);
  const bool adam = params.optimizer == TNR_OPTIMIZER_ADAM;
  OptimizerArguments arguments{element_count(call.outputs[0]),
                               floats(call.inputs[0]),
                               floats(call.inputs[1]),
                               static_cast<const long long*>(call.inputs[2].data),
                               floats(call.outputs[0]),
                               {},
                               {},
                               static_cast<float>(params.l2),
                               static_cast<float>(params.decay),
                               static_cast<float>(params.epsilon),
                               adam};
  if (params.optimizer != TNR_OPTIMIZER_RMSPROP && call.output_count > 1) {
    arguments.mean = running_average(call.outputs[1], params.beta1, adam ? 1 - params.beta1 : 1);
  }
  if (params.optimizer != TNR_OPTIMIZER_SGD) {
    arguments.square = running_average(call.outputs[adam ? 2 : 1], params.beta2, 1 - params.beta2);
  }
  launch_items(context, kernel_for(context, call, Kernel::optimizer_step, TNR_FLOAT32),
               arguments.count, arguments);
}

}  // namespace tnr::cuda::own
