// Work on and across the lanes of a vector.
#ifndef TNR_CPU_VECTOR_LANES_H
#define TNR_CPU_VECTOR_LANES_H

#include "cpu/vector/simd.h"

namespace tnr::cpu::TNR_ISA {

using Floats = Vector<float>;
using HalfFloats = float __attribute__((vector_size(TNR_VECTOR_BYTES / 2)));
using Doubles = Vector<double>;
using Ints = Vector<int32_t>;
constexpr int kFloats = kLanes<float>;

// Nanoseconds for an element that is loaded, changed a little and stored.
constexpr double kPassCost = 0.1;

// How many lanes hold the next of `left` elements.
template <class T>
TNR_INLINE int lanes_for(int64_t left) {
  return left < kLanes<T> ? static_cast<int>(left) : kLanes<T>;
}

// A whole vector if `left` elements fill one; else those, and zeros.
template <class T>
TNR_INLINE Vector<T> load_up_to(const T* from, int64_t left) {
  return left >= kLanes<T> ? load(from) : load_first(from, static_cast<int>(left));
}

template <class T>
TNR_INLINE void store_up_to(T* to, Vector<T> vector, int64_t left) {
  if (left >= kLanes<T>) {
    store(to, vector);
  } else {
    store_first(to, vector, static_cast<int>(left));
  }
}

// Replaces the lanes from `count` on.
template <class T>
TNR_INLINE Vector<T> pad(Vector<T> vector, int64_t count, T filler) {
  static constexpr T kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kNumbers) < static_cast<T>(count) ? vector : splat(filler);
}

// NaN spreads. These also take single numbers.
template <class V>
TNR_INLINE V smaller(V a, V b) {
  return a != a ? a : a < b ? a : b;
}

template <class V>
TNR_INLINE V larger(V a, V b) {
  return a != a ? a : a > b ? a : b;
}

template <int kReduction, class V>
TNR_INLINE V combine(V a, V b) {
  if constexpr (kReduction == TNR_REDUCE_SUM) return a + b;
  return kReduction == TNR_REDUCE_MIN ? smaller(a, b) : larger(a, b);
}

// Reduces a vector to one number by halves.
template <int kReduction, class T, int kBytes = TNR_VECTOR_BYTES>
TNR_INLINE T across_lanes(const void* vector) {
  if constexpr (kBytes == 2 * sizeof(T)) {
    T pair[2];
    __builtin_memcpy(pair, vector, kBytes);
    return combine<kReduction>(pair[0], pair[1]);
  } else {
    using Half [[gnu::vector_size(kBytes / 2)]] = T;
    Half low;
    Half high;
    __builtin_memcpy(&low, vector, kBytes / 2);
    __builtin_memcpy(&high, static_cast<const char*>(vector) + kBytes / 2, kBytes / 2);
    const Half joined = combine<kReduction>(low, high);
    return across_lanes<kReduction, T, kBytes / 2>(&joined);
  }
}

TNR_INLINE float lane_sum(Floats vector) { return across_lanes<TNR_REDUCE_SUM, float>(&vector); }

// The first (0) or second (1) half of the lanes.
template <int kHalf>
TNR_INLINE Doubles widen(Floats vector) {
#ifdef TNR_USE_AVX2
  return _mm256_cvtps_pd(_mm256_extractf128_ps(vector, kHalf));
#else
  HalfFloats half;
  __builtin_memcpy(&half, reinterpret_cast<const char*>(&vector) + kHalf * sizeof half,
                   sizeof half);
  return __builtin_convertvector(half, Doubles);
#endif
}

// Folds the first `left` lanes, or all, into totals in memory.
template <int kReduction>
TNR_INLINE void fold_into(double* totals, Doubles vector, int64_t left) {
  store_up_to(totals, combine<kReduction>(load_up_to(totals, left), vector), left);
}

template <int kReduction>
TNR_INLINE void fold_into(double* totals, Floats vector, int64_t left) {
  constexpr int kHalf = kLanes<double>;
  fold_into<kReduction>(totals, widen<0>(vector), left);
  if (left > kHalf) fold_into<kReduction>(totals + kHalf, widen<1>(vector), left - kHalf);
}

// Adds the later parts to the first, in order. Each is `size` long: a whole number of vectors.
inline void add_parts(double* totals, int64_t parts, int64_t size) {
  for (int64_t part = 1; part < parts; ++part) {
    for (int64_t i = 0; i < size; i += kLanes<double>) {
      store(totals + i, load(totals + i) + load(totals + part * size + i));
    }
  }
}

}  // namespace tnr::cpu::TNR_ISA

#endif
