// Direct convolution and its gradients, as one matrix product for each region and group.
//
// The tiles read the images where they lie, through the regions' offsets. The weights' gradient
// is the forward product with its two lattices exchanged.
#ifndef TNR_CPU_VECTOR_CONV_H
#define TNR_CPU_VECTOR_CONV_H

namespace tnr::cpu::TNR_ISA {

// A depthwise convolution runs as one group, with a channelwise product.
struct ConvShape {
  bool depthwise;
  int64_t groups;
  int64_t channels;  // in a group: 1 if depthwise
  int64_t filters;   // in a group
  int64_t all_filters;
  double multiply_adds;
};

inline ConvShape conv_shape(const tnr_window_params& window, const tnr_view& w, const tnr_view& y) {
  const int64_t channels = w.shape[window.rank];
  const int64_t all_filters = w.shape[window.rank + 1];
  const bool depthwise = channels == 1 && all_filters == window.groups;
  const int64_t groups = depthwise ? 1 : window.groups;
  const int64_t places = element_count(y) / all_filters;
  const double multiply_adds = static_cast<double>(places) * static_cast<double>(element_count(w));
  return {depthwise,   groups,
          channels,    all_filters / groups,
          all_filters, depthwise ? 4 * multiply_adds : multiply_adds};
}

// How a pass that fills an image reads its operands. Its sums run over taps and `inputs`.
struct ImagePass {
  Product<float> product;  // for the first group; the regions supply its lattices
  int64_t inputs;
  int64_t input_stride;  // in the weights
  int64_t outputs;
};

inline void fill_image(Context& context, const ConvRegions& regions, const ConvShape& shape,
                       const ImagePass& pass) {
  constexpr int64_t kFewestRows = int64_t{6} * kStripRows;
  const int64_t threads = context.pool.size();
  const int64_t most_slices = ceil_divide(regions.most_places(), kFewestRows);
  // Groups share cache lines, so they all take a short slice before the next.
  const int64_t slices =
      shape.groups > 1 ? most_slices : std::min(threads == 1 ? 1 : 8 * threads, most_slices);
  const auto run_task = [&](int64_t task, Workspace<float>& space) {
    const ConvRegion region = regions[task / slices];
    const int64_t places = region.places.size();
    const int64_t limit = std::max(kFewestRows, ceil_divide(places, slices));
    const Range rows = piece_of({0, places}, even_size(places, limit, kStripRows), task % slices);
    if (rows.count == 0) return;
    Product<float> product = pass.product;
    product.rows = region.places;
    product.steps = region.taps;
    product.steps.add_axis(pass.inputs, {1, pass.input_stride});
    product.channelwise = shape.depthwise;
    for (int64_t group = 0; group < shape.groups; ++group) {
      multiply(product, rows, {0, product.steps.size()}, {0, pass.outputs}, space);
      product.a += pass.inputs;
      product.b += shape.filters;
      product.y += pass.outputs;
      if (product.epilogue.bias != nullptr) product.epilogue.bias += pass.outputs;
    }
  };
  run_product_tasks<float>(context, regions.size() * slices, shape.multiply_adds, run_task);
}

inline ConvRegions regions_of(Context& context, const tnr_window_params& window, const tnr_view& x,
                              const tnr_view& w, const tnr_view& y,
                              ConvRegions::Direction direction) {
  auto* room = context.shared.get<ConvRegions::Run>(ConvRegions::run_limit(window, x));
  return {window, x, w, y, direction, room};
}

inline void direct_conv(Context& context, const tnr_call& call) {
  const auto& window = params_of<tnr_window_params>(call);
  const tnr_view& x = call.inputs[0];
  const tnr_view& w = call.inputs[1];
  const tnr_view& y = call.outputs[0];
  const ConvShape shape = conv_shape(window, w, y);
  ImagePass pass{{}, shape.channels, shape.all_filters, shape.filters};
  pass.product.a = data_of<float>(x);
  pass.product.b = data_of<float>(w);
  pass.product.y = data_of<float>(y);
  pass.product.epilogue.bias = call.input_count > 2 ? data_of<float>(call.inputs[2]) : nullptr;
  pass.product.epilogue.relu = window.activation == TNR_ACTIVATION_RELU;
  fill_image(context, regions_of(context, window, x, w, y, ConvRegions::Direction::forward), shape,
             pass);
}

inline void direct_input_grad(Context& context, const tnr_call& call) {
  const auto& window = params_of<tnr_window_params>(call);
  const tnr_view& dy = call.inputs[0];
  const tnr_view& w = call.inputs[1];
  const tnr_view& dx = call.outputs[0];
  const ConvShape shape = conv_shape(window, w, dy);
  ImagePass pass{
      {}, shape.depthwise ? 1 : shape.filters, 1, shape.depthwise ? shape.filters : shape.channels};
  pass.product.a = data_of<float>(dy);
  pass.product.b = data_of<float>(w);
  pass.product.y = data_of<float>(dx);
  pass.product.b_column_stride = pass.outputs == 1 || shape.depthwise ? 1 : shape.all_filters;
  fill_image(context, regions_of(context, window, dx, w, dy, ConvRegions::Direction::backward),
             shape, pass);
}

// The sum over places is cut into parts, each with its own copy of dw. The shapes alone fix
// their number, which keeps the result the same on any number of threads.
inline int64_t weight_grad_parts(int64_t places, int64_t weights) {
  constexpr int64_t kMostParts = 32;
  constexpr int64_t kFewestPlaces = 512;
  constexpr int64_t kMostElements = int64_t{1} << 20;
  int64_t parts = 1;
  while (parts < kMostParts && 2 * parts * kFewestPlaces <= places &&
         2 * parts * weights <= kMostElements) {
    parts *= 2;
  }
  return parts;
}

// The share of the weights' gradient that one task sums.
struct WeightGradTask {
  int64_t part;
  int64_t parts;
  Range channels;
  Range filters;
};

inline void add_weight_grad(const ConvRegions& regions, const ConvShape& shape,
                            const WeightGradTask& task, Product<float> product,
                            Workspace<float>& space) {
  constexpr int64_t kShortestPiece = 128;
  product.channelwise = shape.depthwise;
  product.epilogue.accumulate = true;
  // Each step reads a new cache line of x, so fewer of them fit the L1 cache.
  product.depth_block = kBlockDepth / 2;
  for (int64_t index = 0; index < regions.size(); ++index) {
    const ConvRegion region = regions[index];
    const int64_t places = region.places.size();
    const int64_t size = std::max(kShortestPiece, ceil_divide(places, task.parts));
    // Small regions have few pieces, which go to the parts in turn.
    const Range steps = piece_of({0, places}, size, (task.part + index) % task.parts);
    if (steps.count == 0) continue;
    product.steps = region.places;
    product.rows = region.taps;
    product.rows.shift({task.channels.first, task.channels.first * shape.all_filters});
    product.rows.add_axis(task.channels.count, {1, shape.all_filters});
    multiply(product, {0, product.rows.size()}, steps, task.filters, space);
  }
}

inline void direct_weight_grad(Context& context, const tnr_call& call) {
  constexpr int64_t kTaskChannels = 128;
  const auto& window = params_of<tnr_window_params>(call);
  const tnr_view& x = call.inputs[0];
  const tnr_view& dy = call.inputs[1];
  const tnr_view& dw = call.outputs[0];
  const ConvShape shape = conv_shape(window, dw, dy);
  const int64_t weights = element_count(dw);
  const int64_t parts = weight_grad_parts(element_count(dy) / shape.all_filters, weights);

  // The runs follow the parts in the shared scratch space, whose start is aligned.
  const int64_t part_bytes = parts == 1 ? 0 : parts * weights * int64_t{sizeof(float)};
  const int64_t skipped = ceil_divide(part_bytes, sizeof(ConvRegions::Run));
  auto* room = context.shared.get<ConvRegions::Run>(skipped + ConvRegions::run_limit(window, x));
  const ConvRegions regions(window, x, dw, dy, ConvRegions::Direction::forward, room + skipped);
  float* sums = parts == 1 ? data_of<float>(dw) : reinterpret_cast<float*>(room);
  context.pool.run(parts, 0.1 * static_cast<double>(parts * weights),
                   [&](int64_t part, int) { std::fill_n(sums + part * weights, weights, 0.0F); });

  const int64_t down = ceil_divide(shape.channels, kTaskChannels);
  const int64_t across = ceil_divide(shape.filters, kBlockColumns<float>);
  const int64_t per_part = shape.groups * down * across;
  const auto run_task = [&](int64_t task, Workspace<float>& space) {
    const int64_t part = task / per_part;
    const int64_t group = task % per_part / (down * across);
    Product<float> product;
    product.a = data_of<float>(x) + group * shape.channels;
    product.b = data_of<float>(dy) + group * shape.filters;
    product.b_end = data_of<float>(dy) + element_count(dy);
    product.y = sums + part * weights + group * shape.filters;
    add_weight_grad(regions, shape,
                    {part, parts, piece_of({0, shape.channels}, kTaskChannels, task % down),
                     piece_of({0, shape.filters}, kBlockColumns<float>, task / down % across)},
                    product, space);
  };
  run_product_tasks<float>(context, parts * per_part, shape.multiply_adds, run_task);
  if (parts > 1) add_parts(context, sums, parts, weights, data_of<float>(dw));
}

inline bool is_float32(const tnr_call& call) { return call.outputs->dtype == TNR_FLOAT32; }

}  // namespace tnr::cpu::TNR_ISA

#endif
