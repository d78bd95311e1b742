// Depthwise convolution of many channels by a small window. Memory bounds it, so it takes the
// pixels in order. With more taps, or images that fit the cache, the direct tiles are quicker.
#ifndef TNR_CPU_VECTOR_CONV_DEPTHWISE_H
#define TNR_CPU_VECTOR_CONV_DEPTHWISE_H

namespace tnr::cpu::TNR_ISA {

constexpr int kDepthwiseVectors = 4;
constexpr int64_t kMostDepthwiseSize = 3;

// The taps that one position meets on one axis, as offsets into the source and the weights.
struct AxisTaps {
  int64_t count;
  Offsets at[kMostDepthwiseSize];
};

// Forward, the source is x and the positions are y's. Backward, it is the other way round.
inline void list_taps(const WindowAxis& axis, int64_t x_extent, int64_t y_extent, bool backward,
                      Offsets step, AxisTaps* to) {
  std::fill_n(to, backward ? x_extent : y_extent, AxisTaps{});
  for (int64_t place = 0; place < y_extent; ++place) {
    for (int64_t tap = 0; tap < axis.size; ++tap) {
      const int64_t position = axis.position(place, tap);
      if (position < 0 || position >= x_extent) continue;
      AxisTaps& taps = to[backward ? position : place];
      taps.at[taps.count++] = {(backward ? place : position) * step.a, tap * step.other};
    }
  }
}

// One pixel's operands. The weights' gradient reads `pixel` and adds to `w`.
struct DepthwisePixel {
  const float* source;
  float* w;
  float* pixel;
  const AxisTaps* down;
  const AxisTaps* across;
};

template <bool ForWeights, int Vectors>
TNR_INLINE void depthwise_vectors(const DepthwisePixel& at, int64_t channel, int lanes,
                                  const Epilogue<float>& epilogue) {
  const float* start = ForWeights ? at.pixel : epilogue.bias;
  Vector<float> held[Vectors] = {};
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    if (start != nullptr) held[v] = load_lanes(start + channel + v * kLanes<float>, lanes);
  }
  const int64_t columns = at.across->count;
  for (int64_t i = 0; i < at.down->count; ++i) {
    const float* source_row = at.source + at.down->at[i].a + channel;
    float* w_row = at.w + at.down->at[i].other + channel;
    for (int64_t j = 0; j < columns; ++j) {
      const float* source = source_row + at.across->at[j].a;
      float* w = w_row + at.across->at[j].other;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v, source += kLanes<float>, w += kLanes<float>) {
        const Vector<float> x = load_lanes(source, lanes);
        if (ForWeights) {
          store_lanes(w, multiply_add(x, held[v], load_lanes(w, lanes)), lanes);
        } else {
          held[v] = multiply_add(x, load_lanes(w, lanes), held[v]);
        }
      }
    }
  }
  if (ForWeights) return;
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    store_lanes(at.pixel + channel + v * kLanes<float>, epilogue.relu ? relu(held[v]) : held[v],
                lanes);
  }
}

class Depthwise {
 public:
  Depthwise(const PlaneConv& conv, bool backward, AxisTaps* room)
      : source_(backward ? conv.y : conv.x),
        target_(backward ? conv.x : conv.y),
        down_(room),
        across_(room + target_.height) {
    const int64_t channels = source_.channels;
    list_taps(conv.down, conv.x.height, conv.y.height, backward,
              {source_.width * channels, conv.across.size * channels}, room);
    list_taps(conv.across, conv.x.width, conv.y.width, backward, {channels, channels},
              room + target_.height);
  }

  // Rows are numbered through the batch.
  template <bool ForWeights>
  void run(Range rows, float* w, const Epilogue<float> epilogue) const {
    constexpr int64_t kWide = int64_t{kDepthwiseVectors} * kLanes<float>;
    const int64_t channels = target_.channels;
    for (int64_t row = rows.first; row < rows.first + rows.count; ++row) {
      DepthwisePixel at{source_.at(row / target_.height, 0, 0), w, target_.at(0, row, 0),
                        down_ + row % target_.height, across_};
      for (; at.across != across_ + target_.width; ++at.across, at.pixel += channels) {
        int64_t c = 0;
        for (; c + kWide <= channels; c += kWide) {
          depthwise_vectors<ForWeights, kDepthwiseVectors>(at, c, kLanes<float>, epilogue);
        }
        for (; c + kLanes<float> <= channels; c += kLanes<float>) {
          depthwise_vectors<ForWeights, 1>(at, c, kLanes<float>, epilogue);
        }
        if (c == channels) continue;
        depthwise_vectors<ForWeights, 1>(at, c, static_cast<int>(channels - c), epilogue);
      }
    }
  }

 private:
  Images source_, target_;
  const AxisTaps* down_;
  const AxisTaps* across_;
};

inline double depthwise_nanoseconds(const PlaneConv& conv) {
  return 0.5 * static_cast<double>(conv.y.pixels() * conv.taps() * conv.y.channels) / kLanes<float>;
}

inline void depthwise_image(Context& context, const PlaneConv& conv, bool backward, float* w,
                            const Epilogue<float>& epilogue) {
  const Images& target = backward ? conv.x : conv.y;
  const Depthwise pass(conv, backward, context.shared.get<AxisTaps>(target.height + target.width));
  const int64_t rows = target.count * target.height;
  const int64_t size = ceil_divide(rows, int64_t{4} * context.pool.size());
  context.pool.run(ceil_divide(rows, size), depthwise_nanoseconds(conv), [&](int64_t task, int) {
    pass.run<false>(piece_of({0, rows}, size, task), w, epilogue);
  });
}

inline void depthwise_weight_grad(Context& context, const PlaneConv& conv, float* dw) {
  const int64_t weights = conv.taps() * conv.y.channels;
  const int64_t size = odd_lines(weights);
  const int64_t parts = weight_grad_parts(conv.y.pixels(), size);
  const int64_t rows = conv.y.count * conv.y.height;
  const int64_t skipped = ceil_divide(parts * size * int64_t{sizeof(float)}, sizeof(AxisTaps));
  auto* room = context.shared.get<AxisTaps>(skipped + conv.y.height + conv.y.width);
  auto* sums = reinterpret_cast<float*>(room);
  const Depthwise pass(conv, false, room + skipped);
  context.pool.run(parts, depthwise_nanoseconds(conv), [&](int64_t part, int) {
    std::fill_n(sums + part * size, size, 0.0F);
    pass.run<true>(piece_of({0, rows}, ceil_divide(rows, parts), part), sums + part * size, {});
  });
  if (parts > 1) add_parts(context, sums, parts, size, sums);
  std::copy_n(sums, weights, dw);
}

}  // namespace tnr::cpu::TNR_ISA

#endif
