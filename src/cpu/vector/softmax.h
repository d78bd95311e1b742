// Float32 softmax over rows, and its gradient. Each stage runs over a block of rows, so that the
// waits for one short row's total overlap with the next row's work.
#ifndef TNR_CPU_VECTOR_SOFTMAX_H
#define TNR_CPU_VECTOR_SOFTMAX_H

#include "cpu/vector/cross_entropy.h"

namespace tnr::cpu::TNR_ISA {

TNR_INLINE void scale_row(float* y, float factor, int64_t count) {
  for (int64_t i = 0; i < count; i += kFloats) {
    store_up_to(y + i, load_up_to(y + i, count - i) * factor, count - i);
  }
}

inline void softmax_block(const tnr_call& call, int64_t first, int64_t rows) {
  const int64_t width = call.inputs[0].shape[1];
  const float* x = data_of<float>(call.inputs[0]) + first * width;
  float* y = data_of<float>(call.outputs[0]) + first * width;
  for (int64_t at = 0; at < rows * width; at += width) {
    const float largest = reduce_scores<TNR_REDUCE_MAX>(x + at, width);
    for (int64_t i = 0; i < width; i += kFloats) {
      store_up_to(y + at + i, load_up_to(x + at + i, width - i) - largest, width - i);
    }
  }
  transform<float, exponential>(y, y, rows * width);
  std::array<float, kMostBlockRows> totals;
  for (int64_t row = 0; row < rows; ++row) {
    totals[row] = reduce_scores<TNR_REDUCE_SUM>(y + row * width, width);
  }
  for (int64_t row = 0; row < rows; ++row) scale_row(y + row * width, 1 / totals[row], width);
}

inline void softmax_grad_block(const tnr_call& call, int64_t first, int64_t rows) {
  const int64_t width = call.inputs[0].shape[1];
  for (int64_t row = first; row < first + rows; ++row) {
    const float* dy = data_of<float>(call.inputs[0]) + row * width;
    const float* y = data_of<float>(call.inputs[1]) + row * width;
    float* dx = data_of<float>(call.outputs[0]) + row * width;
    Floats products{};
    for (int64_t i = 0; i < width; i += kFloats) {
      products =
          multiply_add(load_up_to(dy + i, width - i), load_up_to(y + i, width - i), products);
    }
    const float average = lane_sum(products);
    for (int64_t i = 0; i < width; i += kFloats) {
      const int64_t left = width - i;
      store_up_to(dx + i, load_up_to(y + i, left) * (load_up_to(dy + i, left) - average), left);
    }
  }
}

}  // namespace tnr::cpu::TNR_ISA

#endif
