// Integer arithmetic and conversions that report, through a flag, what they cannot represent.
// Device compilers read this file too, so it includes nothing and throws nothing.
#ifndef TNR_CORE_CHECKED_NUMBERS_H
#define TNR_CORE_CHECKED_NUMBERS_H

namespace tnr {

// A function that meets a fault sets the flag and returns 0. Otherwise it leaves the flag alone.
enum class Fault { none, overflow, division_by_zero, not_a_number, out_of_range };

template <class T>
constexpr bool kIsFloat = false;
template <>
inline constexpr bool kIsFloat<float> = true;
template <>
inline constexpr bool kIsFloat<double> = true;

template <class T>
constexpr bool kIsBool = sizeof(T) == 1;

template <class Integer>
constexpr Integer kHighest = static_cast<Integer>(~0ULL >> (65 - 8 * sizeof(Integer)));
template <class Integer>
constexpr Integer kLowest = -kHighest<Integer> - 1;

template <class T>
inline T faulty(Fault cause, Fault& fault) {
  fault = cause;
  return 0;
}

template <class T>
inline T checked_add(T a, T b, Fault& fault) {
  if constexpr (kIsFloat<T>) {
    return a + b;
  } else {
    const auto sum = static_cast<T>(static_cast<unsigned long long>(a) + b);
    return ((a ^ sum) & (b ^ sum)) < 0 ? faulty<T>(Fault::overflow, fault) : sum;
  }
}

template <class T>
inline T checked_subtract(T a, T b, Fault& fault) {
  if constexpr (kIsFloat<T>) {
    return a - b;
  } else {
    const auto difference = static_cast<T>(static_cast<unsigned long long>(a) - b);
    return ((a ^ b) & (a ^ difference)) < 0 ? faulty<T>(Fault::overflow, fault) : difference;
  }
}

template <class T>
inline T checked_multiply(T a, T b, Fault& fault) {
  if constexpr (kIsFloat<T>) {
    return a * b;
  } else {
    // A product that wrapped is at least 2^32 (or 2^64) from the true one; rounding is far less.
    const auto product = static_cast<T>(static_cast<unsigned long long>(a) * b);
    const double gap =
        static_cast<double>(a) * static_cast<double>(b) - static_cast<double>(product);
    const auto limit = static_cast<double>(kHighest<T>);
    return gap * gap > limit * limit ? faulty<T>(Fault::overflow, fault) : product;
  }
}

// Floats are cut toward zero to make integers.
template <class To, class From>
inline To checked_cast(From x, Fault& fault) {
  if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    if (x != x) return faulty<To>(Fault::not_a_number, fault);
    if constexpr (!kIsBool<To>) {
      const auto lowest = static_cast<From>(kLowest<To>);
      if (x - lowest <= -1 || x >= -lowest) return faulty<To>(Fault::out_of_range, fault);
    }
  } else if constexpr (!kIsFloat<To> && !kIsBool<To> && sizeof(To) < sizeof(From)) {
    if (x < kLowest<To> || x > kHighest<To>) return faulty<To>(Fault::out_of_range, fault);
  }
  return static_cast<To>(x);
}

}  // namespace tnr

#endif
