// The random numbers of core/random.h, a thread for each of its blocks.
#ifndef TNR_CUDA_KERNELS_RANDOM_CU
#define TNR_CUDA_KERNELS_RANDOM_CU

#include "core/random.h"
#include "cuda/kernels/elementwise.h"
#include "cuda/kernels/threads.h"

namespace tnr::cuda {

template <class T, class Index>
void draw(const RandomArguments& arguments) {
  constexpr int kNumbers = sizeof(RandomBlock) / sizeof(T);
  const RandomKey key{static_cast<unsigned long long>(arguments.key[0]),
                      static_cast<unsigned>(arguments.key[arguments.key_stride]),
                      arguments.params.stream};
  for_each_item<Index>((arguments.count + kNumbers - 1) / kNumbers, [&](Index i) {
    const RandomBlock block = random_block(key, i);
    T numbers[kNumbers];
    if (arguments.params.distribution == TNR_NORMAL) {
      normal_numbers(block, numbers);
    } else {
      uniform_numbers(block, numbers);
    }
#pragma unroll
    for (int k = 0; k < kNumbers; ++k) {
      const Index place = i * kNumbers + k;
      if (place < Index(arguments.count)) static_cast<T*>(arguments.y)[place] = numbers[k];
    }
  });
}

}  // namespace tnr::cuda

#endif
