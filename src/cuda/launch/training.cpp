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

RunningAverage running_average(double keeps, double takes) {
  return {static_cast<float>(keeps), static_cast<float>(takes),
          static_cast<float>(std::log(keeps))};
}

// x, frequency, phase and w are the inputs from `first` on.
PeriodicArguments periodic_arguments(const tnr_view* first) {
  PeriodicArguments arguments{};
  arguments.columns = divisor_of(first[1].shape[0]);
  arguments.waves = divisor_of(first[1].shape[1]);
  arguments.x = floats(first[0]);
  arguments.frequency = floats(first[1]);
  arguments.phase = floats(first[2]);
  arguments.w = floats(first[3]);
  return arguments;
}

WeightUpdate weight_update(int optimizer, const tnr_view* inputs, const tnr_view* outputs,
                           int moments) {
  const bool has_mean = optimizer != TNR_OPTIMIZER_RMSPROP && moments > 0;
  return {element_count(outputs[0]),
          floats(inputs[0]),
          floats(inputs[1]),
          static_cast<const long long*>(inputs[2].data),
          floats(outputs[0]),
          has_mean ? floats(outputs[1]) : nullptr,
          optimizer != TNR_OPTIMIZER_SGD ? floats(outputs[moments]) : nullptr};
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

bool takes_periodic(Context& /*context*/, const tnr_call& call) {
  const tnr_view& w = call.inputs[call.input_count - 1];
  return w.dtype == TNR_FLOAT32 && w.shape[2] == kPeriodicOutputs;
}

void periodic(Context& context, const tnr_call& call) {
  PeriodicArguments arguments = periodic_arguments(call.inputs);
  arguments.y = floats(call.outputs[0]);
  const Stage stage = whole_stage(context, element_count(call.inputs[0]), arguments.waves.value,
                                  Adjacent::elements);
  launch_stage(context, kernel_for(context, call, Kernel::periodic, TNR_FLOAT32), stage, arguments);
}

void periodic_gradient(Context& context, const tnr_call& call) {
  PeriodicArguments arguments = periodic_arguments(call.inputs + 1);
  arguments.dy = floats(call.inputs[0]);
  arguments.dfrequency = floats(call.outputs[0]);
  arguments.dphase = floats(call.outputs[1]);
  arguments.dw = floats(call.outputs[2]);
  const Stage stage = parted_stage(context, element_count(call.outputs[0]), call.inputs[0].shape[0],
                                   Adjacent::outputs);
  launch_reduction(context, kernel_for(context, call, Kernel::periodic_gradient, TNR_FLOAT32),
                   stage, arguments);
}

void optimizer_step(Context& context, const tnr_call& call) {
  const auto [params, decays] =
      call.kernel == TNR_KERNEL_OPTIMIZER_STEPS
          ? params_of<tnr_optimizer_steps_params>(call)
          : tnr_optimizer_steps_params{params_of<tnr_optimizer_params>(call), 1};
  const bool adam = params.optimizer == TNR_OPTIMIZER_ADAM;
  OptimizerArguments arguments{0,
                               {},
                               {},
                               decays,
                               running_average(params.beta1, adam ? 1 - params.beta1 : 1),
                               running_average(params.beta2, 1 - params.beta2),
                               static_cast<float>(params.l2),
                               static_cast<float>(params.decay),
                               static_cast<float>(params.epsilon),
                               adam};
  const int count = call.input_count / 3;
  const int outputs = call.output_count / count;
  for (ptrdiff_t i = 0; i < count; ++i) {
    arguments.updates[i] = weight_update(params.optimizer, call.inputs + 3 * i,
                                         call.outputs + outputs * i, outputs - 1);
    arguments.tiles += static_cast<int>(divide_up(arguments.updates[i].count, kBlockThreads));
    arguments.first_tiles[i + 1] = arguments.tiles;
  }
  launch_blocks(context, kernel_for(context, call, Kernel::optimizer_step, TNR_FLOAT32),
                arguments.tiles, arguments);
}

}  // namespace tnr::cuda::own
