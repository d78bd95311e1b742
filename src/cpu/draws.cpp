#include "cpu/draws.h"

#include <algorithm>
#include <array>

#include "cpu/general_kernels.h"

namespace tnr::cpu {
namespace {

template <class T, void (*kNumbers)(const RandomBlock&, T*)>
void draw_blocks(RandomKey key, void* y, Interval interval) {
  constexpr int64_t kPerBlock = sizeof(RandomBlock) / sizeof(T);
  for (int64_t i = interval.first; i < interval.end; i += kPerBlock) {
    std::array<T, kPerBlock> numbers;
    kNumbers(random_block(key, i / kPerBlock), numbers.data());
    for (int64_t k = 0; k < kPerBlock && i + k < interval.end; ++k) {
      static_cast<T*>(y)[i - interval.first + k] = numbers[k];
    }
  }
}

template <class T>
Draw draw_for(bool normal) {
  return normal ? draw_blocks<T, normal_numbers<T>> : draw_blocks<T, uniform_numbers>;
}

}  // namespace

void draw_with(Context& context, const tnr_call& call, double cost, Draw draw) {
  constexpr int64_t kBatch = TNR_RANDOM_PART_STEP;
  const auto* words = data_of<int64_t>(call.inputs[0]);
  const RandomKey key{static_cast<unsigned long long>(words[0]),
                      static_cast<unsigned int>(words[call.inputs[0].strides[0]]),
                      params_of<tnr_random_params>(call).stream};
  const tnr_view& y = call.outputs[0];
  const int64_t count = element_count(y);
  const int64_t first =
      call.kernel == TNR_KERNEL_RANDOM_PART ? params_of<tnr_random_part_params>(call).first : 0;
  const int64_t size = y.dtype == TNR_FLOAT32 ? sizeof(float) : sizeof(double);
  share_items(context, ceil_divide(count, kBatch), cost * static_cast<double>(count),
              [&](Interval batches, int) {
                const int64_t begin = batches.first * kBatch;
                draw(key, static_cast<char*>(y.data) + begin * size,
                     {first + begin, first + std::min(batches.end * kBatch, count)});
              });
}

void general::random(Context& context, const tnr_call& call) {
  const bool normal = params_of<tnr_random_params>(call).distribution == TNR_NORMAL;
  const bool single = call.outputs[0].dtype == TNR_FLOAT32;
  draw_with(context, call, normal ? 12 : 3,
            single ? draw_for<float>(normal) : draw_for<double>(normal));
}

}  // namespace tnr::cpu
