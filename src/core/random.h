// Counter-based random numbers: Philox4x32-10 (Salmon and others, 2011). Number i of a draw
// depends on the key and i alone, so it is the same for any thread count and on any device.
// Device compilers read this file too, so it uses nothing but C's maths functions.
#ifndef TNR_CORE_RANDOM_H
#define TNR_CORE_RANDOM_H

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

namespace tnr {

struct RandomKey {
  unsigned long long seed;
  unsigned int step;
  unsigned int stream;
};

struct RandomBlock {
  unsigned int word[4];
};

inline RandomBlock random_block(RandomKey key, unsigned long long block) {
  RandomBlock state = {{static_cast<unsigned int>(block), static_cast<unsigned int>(block >> 32),
                        key.stream, key.step}};
  auto low_key = static_cast<unsigned int>(key.seed);
  auto high_key = static_cast<unsigned int>(key.seed >> 32);
  for (int round = 0; round < 10; ++round) {
    const unsigned long long first = 0xD2511F53ULL * state.word[0];
    const unsigned long long second = 0xCD9E8D57ULL * state.word[2];
    state = {{static_cast<unsigned int>(second >> 32) ^ state.word[1] ^ low_key,
              static_cast<unsigned int>(second),
              static_cast<unsigned int>(first >> 32) ^ state.word[3] ^ high_key,
              static_cast<unsigned int>(first)}};
    low_key += 0x9E3779B9U;
    high_key += 0xBB67AE85U;
  }
  return state;
}

// A block gives four float32 numbers or two float64 numbers, strictly between 0 and 1.
inline void uniform_numbers(const RandomBlock& block, float* numbers) {
  for (int i = 0; i < 4; ++i)
    numbers[i] = (static_cast<float>(block.word[i] >> 9) + 0.5F) * 0x1p-23F;
}

inline void uniform_numbers(const RandomBlock& block, double* numbers) {
  for (int i = 0; i < 2; ++i) {
    const unsigned long long high = block.word[i + i];
    numbers[i] = (static_cast<double>(high << 20 | block.word[i + i + 1] >> 12) + 0.5) * 0x1p-52;
  }
}

// Box and Muller's transform, on neighbouring pairs.
template <class T>
inline void normal_numbers(const RandomBlock& block, T* numbers) {
  uniform_numbers(block, numbers);
  for (unsigned int i = 0; i < sizeof(RandomBlock) / sizeof(T); i += 2) {
    const T radius = ::sqrt(T(-2) * ::log(numbers[i]));
    const T angle = T(6.283185307179586) * numbers[i + 1];
    numbers[i] = radius * ::cos(angle);
    numbers[i + 1] = radius * ::sin(angle);
  }
}

}  // namespace tnr

#endif
