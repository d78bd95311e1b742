// Float32 pooling, in vectors along the channels.
#ifndef TNR_CPU_VECTOR_POOLING_H
#define TNR_CPU_VECTOR_POOLING_H

#include "cpu/vector/lanes.h"

namespace tnr::cpu::TNR_ISA {

// x points at some channel of the window's origin, and `left` channels remain from there.
template <int kReduction>
TNR_INLINE Floats reduce_taps(const float* x, const Taps& taps, int64_t left) {
  Floats total = load_up_to(x, left);
  for (int64_t tap = 1; tap < taps.count; ++tap) {
    total = combine<kReduction>(total, load_up_to(x + taps.first[tap].offset, left));
  }
  return total;
}

TNR_INLINE void add_to(float* to, Floats amount, int64_t left) {
  store_up_to(to, load_up_to(to, left) + amount, left);
}

// A sum stands for the mean.
template <int kReduction>
void pool_place(const float* x, float* y, Taps taps, int64_t channels) {
  for (int64_t i = 0; i < channels; i += kFloats) {
    Floats total = reduce_taps<kReduction>(x + i, taps, channels - i);
    if constexpr (kReduction == TNR_REDUCE_SUM) total /= static_cast<float>(taps.count);
    store_up_to(y + i, total, channels - i);
  }
}

template <int kReduction>
void pool(Context& context, const tnr_call& call) {
  const SlidingWindow window(params_of<tnr_window_params>(call), call.inputs[0], call.outputs[0]);
  const float* x = data_of<float>(call.inputs[0]);
  auto* y = data_of<float>(call.outputs[0]);
  const int64_t channels = window.channels();
  window.gather(context, kPassCost, [&](const Taps& taps) {
    pool_place<kReduction>(x + taps.origin, y + taps.place * channels, taps, channels);
  });
}

inline void send_to_largest(const float* dy, const float* x, float* dx, Taps taps,
                            int64_t channels) {
  for (int64_t i = 0; i < channels; i += kFloats) {
    const int64_t left = channels - i;
    const Floats largest = reduce_taps<TNR_REDUCE_MAX>(x + i, taps, left);
    Floats unsent = load_up_to(dy + i, left);
    for (const Tap& tap : taps) {
      const Floats value = load_up_to(x + tap.offset + i, left);
      const Ints loses = (value != largest) & (value == value);
      add_to(dx + tap.offset + i, loses ? Floats{} : unsent, left);
      unsent = loses ? unsent : Floats{};
    }
  }
}

inline void max_pool_grad(Context& context, const tnr_call& call) {
  const SlidingWindow window(params_of<tnr_window_params>(call), call.inputs[1], call.inputs[0]);
  const float* dy = data_of<float>(call.inputs[0]);
  const float* x = data_of<float>(call.inputs[1]);
  auto* dx = data_of<float>(call.outputs[0]);
  const int64_t channels = window.channels();
  window.scatter(context, 3 * kPassCost, call.outputs[0], [&](const Taps& taps) {
    send_to_largest(dy + taps.place * channels, x + taps.origin, dx + taps.origin, taps, channels);
  });
}

inline void send_to_all(const float* dy, float* dx, Taps taps, int64_t channels) {
  for (int64_t i = 0; i < channels; i += kFloats) {
    const Floats share = load_up_to(dy + i, channels - i) / static_cast<float>(taps.count);
    for (const Tap& tap : taps) add_to(dx + tap.offset + i, share, channels - i);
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
