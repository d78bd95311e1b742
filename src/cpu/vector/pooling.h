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

// A sum stands for the mean.
template <int kReduction>
void pool_place(const float* x, float* y, const Taps& taps, int64_t channels) {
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

template <bool kAdds>
void send_to_largest(const float* dy, const float* x, float* dx, const Taps& taps,
                     int64_t channels) {
  for (int64_t i = 0; i < channels; i += kFloats) {
    const int64_t left = channels - i;
    const Floats largest = reduce_taps<TNR_REDUCE_MAX>(x + i, taps, left);
    Floats unsent = load_up_to(dy + i, left);
    for (const Tap& tap : taps) {
      const Floats value = load_up_to(x + tap.offset + i, left);
      const Ints loses = (value != largest) & (value == value);
      Floats sent = loses ? Floats{} : unsent;
      if (kAdds) sent += load_up_to(dx + tap.offset + i, left);
      store_up_to(dx + tap.offset + i, sent, left);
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
  const bool alone = window.partitions();
  const auto send = alone ? send_to_largest<false> : send_to_largest<true>;
  const auto visit = [&](const Taps& taps) {
    send(dy + taps.place * channels, x + taps.origin, dx + taps.origin, taps, channels);
  };
  if (alone) {
    window.gather(context, 2 * kPassCost, visit);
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
