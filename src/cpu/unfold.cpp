#include <algorithm>

#include "cpu/general_kernels.h"
#include "cpu/sliding_window.h"

namespace tnr::cpu::general {
namespace {

template <class T>
void unfold_as(Context& context, const tnr_call& call) {
  const auto& params = params_of<tnr_window_params>(call);
  const SlidingWindow window(params, call.inputs[0], call.outputs[0]);
  const T* x = data_of<T>(call.inputs[0]);
  const int64_t channels = window.channels();
  const int64_t all_taps = window.tap_count();
  window.gather(context, 0.3, [&](const Taps& taps) {
    T* y = data_of<T>(call.outputs[0]) + taps.place * all_taps * channels;
    if (taps.count < all_taps) std::fill_n(y, all_taps * channels, static_cast<T>(params.fill));
    for (const Tap& tap : taps) {
      std::copy_n(x + taps.origin + tap.offset, channels, y + tap.number * channels);
    }
  });
}

template <class T>
void fold_as(Context& context, const tnr_call& call) {
  const SlidingWindow window(params_of<tnr_window_params>(call), call.outputs[0], call.inputs[0]);
  const int64_t channels = window.channels();
  window.scatter(context, 0.5, call.outputs[0], [&](const Taps& taps) {
    const T* y = data_of<T>(call.inputs[0]) + taps.place * window.tap_count() * channels;
    for (const Tap& tap : taps) {
      T* x = data_of<T>(call.outputs[0]) + taps.origin + tap.offset;
      for (int64_t i = 0; i < channels; ++i) x[i] += y[tap.number * channels + i];
    }
  });
}

}  // namespace

void unfold(Context& context, const tnr_call& call) {
  (call.inputs[0].dtype == TNR_FLOAT32 ? unfold_as<float> : unfold_as<double>)(context, call);
}

void fold(Context& context, const tnr_call& call) {
  (call.inputs[0].dtype == TNR_FLOAT32 ? fold_as<float> : fold_as<double>)(context, call);
}

}  // namespace tnr::cpu::general
