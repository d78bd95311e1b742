// How a reduction is shared among teams of threads, and among launches.
#ifndef TNR_CUDA_LAUNCH_STAGES_H
#define TNR_CUDA_LAUNCH_STAGES_H

#include "cuda/launch/catalogue.h"

namespace tnr::cuda::own {

// What lies side by side in memory, and so goes to neighbouring threads.
enum class Adjacent { elements, outputs };

// One team for each output.
Stage whole_stage(const Context& context, int64_t outputs, int64_t length, Adjacent adjacent);
// The same, unless the outputs are too few to fill the card and long enough to cut into parts.
Stage parted_stage(const Context& context, int64_t outputs, int64_t length, Adjacent adjacent);

Extent grid_for(const Context& context, const Stage& stage);

inline Stage writing_to(Stage stage, void* totals) {
  stage.later = totals;
  return stage;
}

inline Stage reading_from(Stage stage, const void* totals, int count) {
  stage.earlier = totals;
  stage.earlier_count = count;
  return stage;
}

inline Block room_for_totals(Context& context, const Stage& stage) {
  return context.temporary(stage.outputs * stage.parts * kTotalBytes);
}

template <class Arguments>
void launch_stage(Context& context, const KernelName& name, const Stage& stage,
                  const Arguments& arguments) {
  Arguments staged = arguments;
  staged.stage = stage;
  context.launch(name, grid_for(context, stage), {kBlockThreads}, staged);
}

// For a kernel that ends with one result for each output: one launch, or two if there are parts.
template <class Arguments>
void launch_reduction(Context& context, const KernelName& name, const Stage& stage,
                      const Arguments& arguments) {
  if (stage.parts == 1) return launch_stage(context, name, stage, arguments);
  const Block totals = room_for_totals(context, stage);
  launch_stage(context, name, writing_to(stage, totals.data()), arguments);
  const Stage joining = whole_stage(context, stage.outputs, stage.parts, Adjacent::elements);
  launch_stage(context, name,
               writing_to(reading_from(joining, totals.data(), stage.parts), stage.later),
               arguments);
}

}  // namespace tnr::cuda::own

#endif
