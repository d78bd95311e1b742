// The rules of the primitive reductions, in device code.
#ifndef TNR_CUDA_KERNELS_TOTALS_H
#define TNR_CUDA_KERNELS_TOTALS_H

#include "core/element_functions.h"
#include "cuda/kernels/lanes.h"

namespace tnr::cuda {

template <bool kFloat>
struct Widest {
  using Type = long long;
};
template <>
struct Widest<true> {
  using Type = double;
};

// The rule of a tnr_reduction, in double or long long. Threads join elements in another order
// than the CPU does, so a part may overflow where the whole does not, as when a product holds a
// zero. A total therefore carries what overflowed, and only the result is judged.
template <class T>
struct WideRule {
  using Wide = typename Widest<kIsFloat<T>>::Type;

  struct Total {
    Wide value;
    // Counts 2^64 in an integer sum and factors of kScale in a float product. In an integer
    // product it is 1 after an overflow.
    long long excess;
  };

  static constexpr double kScale = 0x1p256;

  int function;

  Total start() const { return {reduction_start<Wide>(function), 0}; }

  Total of(Wide x) const {
    if constexpr (kIsFloat<T>) {
      if (function == TNR_REDUCE_PRODUCT) return rescaled({x, 0});
    }
    return {x, 0};
  }

  Total join(Total a, Total b) const {
    if (function == TNR_REDUCE_SUM) return sum(a, b);
    if (function == TNR_REDUCE_PRODUCT) return product(a, b);
    return {function == TNR_REDUCE_MIN ? smaller_of(a.value, b.value) : larger_of(a.value, b.value),
            0};
  }

  T result(Total total, Fault& fault) const {
    if (total.excess != 0) {
      if constexpr (kIsFloat<T>) {
        // Six factors take any scaled value out of double's range.
        const long long factors = smaller_of(total.excess < 0 ? -total.excess : total.excess, 6LL);
#pragma unroll 1
        for (int i = 0; i < factors; ++i) total.value *= total.excess < 0 ? 1 / kScale : kScale;
      } else {
        return faulty<T>(Fault::overflow, fault);
      }
    }
    return checked_cast<T>(total.value, fault);
  }

 private:
  static Total rescaled(Total total) {
#pragma unroll 1
    for (; fabs(total.value) > kScale && isfinite(total.value); ++total.excess) {
      total.value *= 1 / kScale;
    }
#pragma unroll 1
    for (; fabs(total.value) < 1 / kScale && total.value != 0; --total.excess) {
      total.value *= kScale;
    }
    return total;
  }

  static Total sum(Total a, Total b) {
    if constexpr (kIsFloat<T>) {
      return {a.value + b.value, 0};
    } else {
      const auto value = static_cast<Wide>(static_cast<unsigned long long>(a.value) + b.value);
      const bool wrapped = ((a.value ^ value) & (b.value ^ value)) < 0;
      return {value, a.excess + b.excess + (wrapped ? sign_of(a.value) : 0)};
    }
  }

  static Total product(Total a, Total b) {
    if constexpr (kIsFloat<T>) {
      return rescaled({a.value * b.value, a.excess + b.excess});
    } else {
      if ((a.value | a.excess) == 0 || (b.value | b.excess) == 0) return {0, 0};
      Fault fault = Fault::none;
      const Wide value = checked_multiply(a.value, b.value, fault);
      return {value, a.excess | b.excess | (fault == Fault::none ? 0 : 1)};
    }
  }
};

inline bool comes_before(const Ranked& a, const Ranked& b) {
  return a.key != b.key ? a.key < b.key : a.place < b.place;
}

// Finds what a stable sort would put first.
struct FirstRanked {
  using Total = Ranked;
  Ranked start() const { return {kHighest<long long>, kHighest<long long>}; }
  Ranked join(Ranked a, Ranked b) const { return comes_before(b, a) ? b : a; }
};

}  // namespace tnr::cuda

#endif
