// The float32 uniform numbers of core/random.h, several blocks at a time. For x86-64.
#ifndef TNR_CPU_VECTOR_UNIFORM_H
#define TNR_CPU_VECTOR_UNIFORM_H

#include "cpu/vector/lanes.h"

namespace tnr::cpu::TNR_ISA {

// Each lane holds a word of one block in its low half. The high half is ignored.
using Words = Vector<uint64_t>;
constexpr int kBlocks = kLanes<uint64_t>;
constexpr uint64_t kLowHalf = 0xFFFFFFFF;

TNR_INLINE Words wide_product(Words words, uint64_t factor) {
#if defined(TNR_USE_AVX512)
  return reinterpret_cast<Words>(_mm512_maskz_mul_epu32(0xFF, reinterpret_cast<__m512i>(words),
                                                        reinterpret_cast<__m512i>(splat(factor))));
#elif defined(TNR_USE_AVX2)
  return reinterpret_cast<Words>(
      _mm256_mul_epu32(reinterpret_cast<__m256i>(words), reinterpret_cast<__m256i>(splat(factor))));
#else
  return (words & kLowHalf) * factor;
#endif
}

TNR_INLINE Words paired(Words low, Words high) { return (low & kLowHalf) | high << 32; }

// From the even (0) or odd (1) lanes of a and b in turn.
template <int kOdd>
TNR_INLINE Floats uniform_from(Words a, Words b) {
#if TNR_VECTOR_BYTES == 32
  const Words words{a[kOdd], b[kOdd], a[2 + kOdd], b[2 + kOdd]};
#else
  const Words words{a[kOdd],     b[kOdd],     a[2 + kOdd], b[2 + kOdd],
                    a[4 + kOdd], b[4 + kOdd], a[6 + kOdd], b[6 + kOdd]};
#endif
  const auto fraction = reinterpret_cast<Ints>(reinterpret_cast<Vector<uint32_t>>(words) >> 9);
  return (__builtin_convertvector(fraction, Floats) + 0.5F) * 0x1p-23F;
}

// The four words of each lane's block.
struct Counters {
  Words word0, word1, word2, word3;

  TNR_INLINE void mix(Words low_key, Words high_key) {
    const Words first = wide_product(word0, 0xD2511F53);
    const Words second = wide_product(word2, 0xCD9E8D57);
    word0 = second >> 32 ^ (word1 ^ low_key);
    word1 = second;
    word2 = first >> 32 ^ (word3 ^ high_key);
    word3 = first;
  }

  TNR_INLINE void write(float* to, int64_t left) const {
    const Words front = paired(word0, word1);
    const Words back = paired(word2, word3);
    store_up_to(to, uniform_from<0>(front, back), left);
    if (left > kFloats) store_up_to(to + kFloats, uniform_from<1>(front, back), left - kFloats);
  }
};

inline void draw_uniform(RandomKey key, void* y, Interval interval) {
  constexpr int kRounds = 10;
  constexpr int64_t kNumbers = 2 * kFloats;  // from one vector of blocks
  Words low_keys[kRounds];
  Words high_keys[kRounds];
  for (uint64_t round = 0; round < kRounds; ++round) {
    low_keys[round] = splat<uint64_t>(key.seed) + round * 0x9E3779B9;
    high_keys[round] = (splat<uint64_t>(key.seed) >> 32) + round * 0xBB67AE85;
  }
  // Even lanes take the earlier blocks, which puts the numbers in order.
  Words blocks{};
  for (int lane = 0; lane < kBlocks; ++lane) {
    blocks[lane] = interval.first / 4 + lane / 2 + lane % 2 * kBlocks / 2;
  }
  const Words stream = splat<uint64_t>(key.stream);
  const Words step = splat<uint64_t>(key.step);
  // A round waits for the one before it, so three sets of blocks take turns.
  for (int64_t i = interval.first; i < interval.end; i += 3 * kNumbers, blocks += 3 * kBlocks) {
    Counters a{blocks, blocks >> 32, stream, step};
    Counters b{blocks + kBlocks, (blocks + kBlocks) >> 32, stream, step};
    Counters c{blocks + 2 * kBlocks, (blocks + 2 * kBlocks) >> 32, stream, step};
    for (int round = 0; round < kRounds; ++round) {
      a.mix(low_keys[round], high_keys[round]);
      b.mix(low_keys[round], high_keys[round]);
      c.mix(low_keys[round], high_keys[round]);
    }
    float* to = static_cast<float*>(y) + (i - interval.first);
    const int64_t left = interval.end - i;
    a.write(to, left);
    if (left > kNumbers) b.write(to + kNumbers, left - kNumbers);
    if (left > 2 * kNumbers) c.write(to + 2 * kNumbers, left - 2 * kNumbers);
  }
}

inline void random(Context& context, const tnr_call& call) {
  const bool uniform = params_of<tnr_random_params>(call).distribution == TNR_UNIFORM;
  if (uniform && call.outputs[0].dtype == TNR_FLOAT32) {
    draw_with(context, call, 8.0 / kFloats, draw_uniform);
  } else {
    general::random(context, call);
  }
}

}  // namespace tnr::cpu::TNR_ISA

#endif
