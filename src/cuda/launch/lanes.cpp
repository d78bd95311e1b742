#include "cuda/kernels/lanes.h"

#include <algorithm>

#include "cuda/launch/families.h"
#include "cuda/launch/stages.h"
#include "cuda/launch/walk.h"

namespace tnr::cuda::own {
namespace {

ReduceArguments plan_reduction(Context& context, const tnr_call& call, unsigned folded_axes,
                               int function) {
  const tnr_view& x = call.inputs[0];
  const tnr_view& y = call.outputs[0];
  const Walk kept({&x, &y}, ~folded_axes);
  const Walk folded({&x}, folded_axes);
  const bool across = is_nearer(kept.stride(0, 0), folded.stride(0, 0));
  return {parted_stage(context, kept.count(), folded.count(),
                       across ? Adjacent::outputs : Adjacent::elements),
          kept.axes<2>(),
          folded.axes<1>(),
          x.data,
          typed(y),
          0,
          function,
          context.fault()};
}

ReduceArguments plan_lanes(Context& context, const tnr_call& call) {
  const auto& params = params_of<tnr_axis_params>(call);
  return plan_reduction(context, call, 1U << params.axis, params.function);
}

// y takes places, or whole items if its type is kRanked.
void sort_lanes(Context& context, const tnr_view& x, const tnr_view& y, tnr_axis_params params,
                bool wide) {
  const Walk lanes({&x, &y}, ~(1U << params.axis));
  const int64_t length = x.shape[params.axis];
  const int64_t count = lanes.count() * length;
  const int run_bits = std::min(bits_for(length), kSortTileBits);
  const int merges = bits_for(length) - run_bits;
  const int64_t runs = divide_up(length, int64_t{1} << run_bits);
  const Block space = context.temporary(std::min(merges, 2) * count * int64_t{sizeof(Ranked)});
  const auto target = [&](int pass) {
    return pass < merges ? static_cast<Ranked*>(space.data()) + pass % 2 * count : nullptr;
  };
  SortArguments arguments{lanes.axes<2>(),  divisor_of(length),
                          typed(x),         x.strides[params.axis],
                          typed(y),         y.strides[params.axis],
                          params.function,  run_bits,
                          divisor_of(runs), nullptr,
                          target(0)};
  launch_blocks(context, kernel_name(Kernel::sort_runs, x.dtype, wide),
                divide_up(lanes.count() * runs, 1 << (kSortTileBits - run_bits)), arguments);
  for (int pass = 1; pass <= merges; ++pass, ++arguments.run_bits) {
    arguments.earlier = arguments.later;
    arguments.later = target(pass);
    launch_items(context, kernel_name(Kernel::merge_runs, x.dtype, wide), count, arguments);
  }
}

IndexingArguments plan_indexing(Context& context, const tnr_view& listed, const tnr_view& index,
                                const tnr_view& indexed, int axis, unsigned visited_axes) {
  tnr_view lane_starts = indexed;
  lane_starts.strides[axis] = 0;
  return {Walk({&listed, &index, &lane_starts}, visited_axes).axes<3>(),
          listed.data,
          typed(index),
          indexed.data,
          indexed.shape[axis],
          indexed.strides[axis],
          context.fault()};
}

ScatterArguments plan_scatter(Context& context, const tnr_call& call, const tnr_view& index) {
  const auto [axis, function] = params_of<tnr_axis_params>(call);
  const tnr_view& values = call.inputs[0];
  const IndexingArguments lanes =
      plan_indexing(context, values, index, call.outputs[0], axis, ~(1U << axis));
  return {lanes,
          values.shape[axis],
          values.strides[axis],
          index.strides[axis],
          function == TNR_SCATTER_ADD,
          0,
          nullptr,
          divisor_of(lanes.axes.count)};
}

// An index that is repeated along other axes, as an embedding's is, is sorted only once.
Block sort_index(Context& context, tnr_view index, int axis, bool wide, tnr_view& sorted) {
  sorted = {nullptr, kRanked, index.rank, {}, {}};
  int64_t lanes = 1;
  for (int other = index.rank - 1; other >= 0; --other) {
    if (other == axis) continue;
    if (index.strides[other] == 0) {
      index.shape[other] = 1;
    } else {
      sorted.strides[other] = lanes;
      lanes *= index.shape[other];
    }
  }
  sorted.strides[axis] = lanes;
  Block items = context.temporary(lanes * index.shape[axis] * int64_t{sizeof(Ranked)});
  sorted.data = items.data();
  sort_lanes(context, index, sorted, {axis, TNR_ASCENDING}, wide);
  return items;
}

// A stable sort brings the values for each place together, still in their order.
void scatter_by_sorting(Context& context, const tnr_call& call) {
  constexpr int64_t kShortRun = 64;
  const int dtype = call.outputs[0].dtype;
  const bool wide = is_wide(context, call);
  tnr_view sorted;
  const Block items =
      sort_index(context, call.inputs[1], params_of<tnr_axis_params>(call).axis, wide, sorted);
  ScatterArguments arguments = plan_scatter(context, call, sorted);
  const int64_t lanes = arguments.lane_count.value;
  Block sums;
  if (arguments.adds && arguments.length > kShortRun) {
    // With chunks of about the root of the length, no thread takes more than a few roots of steps.
    arguments.chunk_bits = (bits_for(arguments.length) - 1) / 2;
    const int64_t chunks = lanes * (arguments.length >> arguments.chunk_bits);
    sums = context.temporary(chunks * kTotalBytes);
    arguments.chunk_sums = sums.data();
    launch_items(context, kernel_name(Kernel::sum_chunks, dtype, wide), chunks, arguments);
  }
  launch_items(context, kernel_name(Kernel::scatter_sorted, dtype, wide), lanes * arguments.length,
               arguments);
}

}  // namespace

void reduce(Context& context, const tnr_call& call) {
  const tnr_view& y = call.outputs[0];
  unsigned folded_axes = 0;
  for (int axis = 0; axis < y.rank; ++axis) folded_axes |= y.shape[axis] == 1 ? 1U << axis : 0;
  const ReduceArguments arguments =
      plan_reduction(context, call, folded_axes, params_of<tnr_function_params>(call).function);
  launch_reduction(context, kernel_for(context, call, Kernel::reduce, y.dtype), arguments.stage,
                   arguments);
}

void arg_reduce(Context& context, const tnr_call& call) {
  const ReduceArguments arguments = plan_lanes(context, call);
  launch_reduction(context, kernel_for(context, call, Kernel::find_extreme, call.inputs[0].dtype),
                   arguments.stage, arguments);
}

void scan(Context& context, const tnr_call& call) {
  const tnr_view& y = call.outputs[0];
  ReduceArguments arguments = plan_lanes(context, call);
  arguments.y_step = y.strides[params_of<tnr_axis_params>(call).axis];
  Stage stage = arguments.stage;
  Block totals;
  if (stage.parts > 1) {
    totals = room_for_totals(context, stage);
    launch_stage(context, kernel_for(context, call, Kernel::reduce, y.dtype),
                 writing_to(stage, totals.data()), arguments);
    stage = reading_from(stage, totals.data(), stage.parts);
  }
  launch_stage(context, kernel_for(context, call, Kernel::scan, y.dtype), stage, arguments);
}

void arg_sort(Context& context, const tnr_call& call) {
  sort_lanes(context, call.inputs[0], call.outputs[0], params_of<tnr_axis_params>(call),
             is_wide(context, call));
}

void gather(Context& context, const tnr_call& call) {
  const tnr_view& y = call.outputs[0];
  const IndexingArguments arguments = plan_indexing(context, y, call.inputs[1], call.inputs[0],
                                                    params_of<tnr_axis_params>(call).axis, ~0U);
  launch_items(context, kernel_for(context, call, Kernel::gather, y.dtype), arguments.axes.count,
               arguments);
}

void scatter(Context& context, const tnr_call& call) {
  constexpr int64_t kShortLane = 32;
  const ScatterArguments arguments = plan_scatter(context, call, call.inputs[1]);
  const int64_t lanes = arguments.lane_count.value;
  if (arguments.length > kShortLane && lanes < int64_t{kBlockThreads} * context.multiprocessors()) {
    scatter_by_sorting(context, call);
  } else {
    launch_items(context, kernel_for(context, call, Kernel::scatter_lanes, call.outputs[0].dtype),
                 lanes, arguments);
  }
}

}  // namespace tnr::cuda::own
