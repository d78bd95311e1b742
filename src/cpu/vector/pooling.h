// Float32 pooling, in vectors along the channels.
#ifndef TNR_CPU_VECTOR_POOLING_H
#define TNR_CPU_VECTOR_POOLING_H

#include "cpu/vector/maths.h"

namespace tnr::cpu::TNR_ISA {

// A window's taps as offsets from its origin. Four, as in the usual 2 x 2, stay in registers.
struct AnyTaps {
  const Tap* first;
  int64_t count;

  TNR_INLINE int64_t operator[](int64_t tap) const { return first[tap].offset; }
};

struct FourTaps {
  static constexpr int64_t count = 4;
  std::array<int64_t, count> offsets;

  TNR_INLINE explicit FourTaps(const Tap* taps)
      : offsets{0, taps[1].offset, taps[2].offset, taps[3].offset} {}
  TNR_INLINE int64_t operator[](int64_t tap) const { return offsets[tap]; }
};

// x points at some channel of the window's origin, and `left` channels remain from there.
template <int kReduction, class Offsets>
TNR_INLINE Floats reduce_taps(const float* x, const Offsets& taps, int64_t left) {
  Floats total = load_up_to(x, left);
#pragma GCC unroll 4
  for (int64_t tap = 1; tap < taps.count; ++tap) {
    total = combine<kReduction>(total, load_up_to(x + taps[tap], left));
  }
  return total;
}

// Where there are enough channels, the last vector overlaps the one before, so that all are whole.
template <class Offsets>
TNR_INLINE int64_t lanes_in(int64_t channels) {
  return std::is_same_v<Offsets, FourTaps> ? kFloats : lanes_for<float>(channels);
}

// A sum stands for the mean.
template <int kReduction, class Offsets>
void pool_run(const float* x, float* y, const Taps& run, Offsets taps, int64_t channels) {
  const int64_t lanes = lanes_in<Offsets>(channels);
  const int64_t step = run.step;
  for (int64_t places = run.places; places > 0; --places, x += step, y += channels) {
    for (int64_t next = 0; next < channels; next += kFloats) {
      const int64_t i = std::min(next, channels - lanes);
      Floats total = reduce_taps<kReduction>(x + i, taps, lanes);
      if constexpr (kReduction == TNR_REDUCE_SUM) total /= static_cast<float>(taps.count);
      store_up_to(y + i, total, lanes);
    }
  }
}

template <int kReduction>
void pool(Context& context, const tnr_call& call) {
  const SlidingWindow window(params_of<tnr_window_params>(call), call.inputs[0], call.outputs[0]);
  const int64_t channels = window.channels();
  window.gather_runs(context, kPassCost, [&](const Taps& run) {
    const float* x = data_of<float>(call.inputs[0]) + run.origin;
    float* y = data_of<float>(call.outputs[0]) + run.place * channels;
    if (run.count == FourTaps::count && channels >= kFloats) {
      pool_run<kReduction>(x, y, run, FourTaps(run.first), channels);
    } else {
      pool_run<kReduction>(x, y, run, AnyTaps{run.first, run.count}, channels);
    }
  });
}

template <bool kAdds, class Offsets>
TNR_INLINE void send_to_largest(const float* dy, const float* x, float* dx, const Offsets& taps,
                                int64_t left) {
  const Floats largest = reduce_taps<TNR_REDUCE_MAX>(x, taps, left);
  Floats unsent = load_up_to(dy, left);
#pragma GCC unroll 4
  for (int64_t tap = 0; tap < taps.count; ++tap) {
    const Floats value = load_up_to(x + taps[tap], left);
    const Ints loses = (value != largest) & (value == value);
    Floats sent = from_bits(bits_of(unsent) & ~loses);
    if (kAdds) sent += load_up_to(dx + taps[tap], left);
    store_up_to(dx + taps[tap], sent, left);
    unsent = from_bits(bits_of(unsent) & loses);
  }
}

// For windows that do not overlap.
template <class Offsets>
void send_run(const float* dy, const float* x, float* dx, const Taps& run, Offsets taps,
              int64_t channels) {
  const int64_t lanes = lanes_in<Offsets>(channels);
  const int64_t step = run.step;
  for (int64_t places = run.places; places > 0; --places, dy += channels, x += step, dx += step) {
    for (int64_t next = 0; next < channels; next += kFloats) {
      const int64_t i = std::min(next, channels - lanes);
      send_to_largest<false>(dy + i, x + i, dx + i, taps, lanes);
    }
  }
}

inline void add_to_largest(const float* dy, const float* x, float* dx, const Taps& taps,
                           int64_t channels) {
  for (int64_t i = 0; i < channels; i += kFloats) {
    send_to_largest<true>(dy + i, x + i, dx + i, AnyTaps{taps.first, taps.count}, channels - i);
  }
}

inline void max_pool_grad(Context& context, const tnr_call& call) {
  const SlidingWindow window(params_of<tnr_window_params>(call), call.inputs[1], call.inputs[0]);
  const int64_t channels = window.channels();
  const bool alone = window.partitions();
  const auto visit = [&](const Taps& run) {
    const float* dy = data_of<float>(call.inputs[0]) + run.place * channels;
    const float* x = data_of<float>(call.inputs[1]) + run.origin;
    float* dx = data_of<float>(call.outputs[0]) + run.origin;
    if (!alone) {
      add_to_largest(dy, x, dx, run, channels);
    } else if (run.count == FourTaps::count && channels >= kFloats) {
      send_run(dy, x, dx, run, FourTaps(run.first), channels);
    } else {
      send_run(dy, x, dx, run, AnyTaps{run.first, run.count}, channels);
    }
  };
  if (alone) {
    window.gather_runs(context, 2 * kPassCost, visit);
  } else {
    window.scatter(context, 3 * kPassCost, call.outputs[0], visit);
  }
}

inline void send_to_all(const float* dy, float* dx, const Taps& taps, int64_t channels) {
  for (int64_t i = 0; i < channels; i += kFloats) {
    const int64_t left = channels - i;
    const Floats share = load_up_to(dy + i, left) / static_cast<float>(taps.count);
    for (const Tap& tap : taps) {
      store_up_to(dx + tap.offset + i, load_up_to(dx + tap.offset + i, left) + share, left);
    }
  }
}

inline void mean_pool_grad(Context& context, const tnr_call& call) {
  const SlidingWindow window(params_of<tnr_window_params>(call), call.outputs[0], call.inputs[0]);
  const float* dy = data_of<float>(call.inputs[0]);
  auto* dx = data_of<float>(call.outputs[0]);
  const int64_t channels = window.channels();
  window.scatter(context, 2 * kPassCost, call.outputs[0], [&](const Taps& taps) {
    send_to_all(dy + taps.place * channels, dx + taps.origin, taps, channels);
  });
}

}  // namespace tnr::cpu::TNR_ISA

#endif
