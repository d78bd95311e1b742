// The gamma function's family, with R's values at the poles.
// Device compilers read this file too, so it uses nothing but C's maths functions.
#ifndef TNR_CORE_SPECIAL_FUNCTIONS_H
#define TNR_CORE_SPECIAL_FUNCTIONS_H

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

namespace tnr {

// Device compilers lack the INFINITY macro.
inline double infinity() {
#ifdef __CUDACC_RTC__
  return __longlong_as_double(0x7FF0000000000000LL);
#else
  return INFINITY;
#endif
}

template <class T>
inline bool is_gamma_pole(T x) {
  return x <= 0 && x == floor(x);
}

template <class T>
inline T gamma_function(T x) {
  return is_gamma_pole(x) ? static_cast<T>(nan("")) : tgamma(x);
}

// Hurwitz's zeta function for positive x: the sum of (x + k)^-s over k from 0, with its tail by
// Euler and Maclaurin's formula. At s = 1, where the sum diverges, this is -digamma(x).
inline double hurwitz_zeta(double s, double x) {
  double head = 0;
  while (x < 10 + 2 * s) {
    head += s == 1 ? 1 / x : pow(x, -s);
    x += 1;
  }
  const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                              5.0 / 66, -691.0 / 2730, 7.0 / 6};
  const double power = pow(x, -s);
  double tail = (s == 1 ? -log(x) : pow(x, 1 - s) / (s - 1)) + power / 2;
  double term = power * s / (2 * x);
  double order = 2;
  for (const double number : bernoulli) {
    tail += number * term;
    term *= (s + order - 1) * (s + order) / ((order + 1) * (order + 2) * x * x);
    order += 2;
  }
  return head + tail;
}

// The derivative of digamma of a whole order from 0 to 100, as R's psigamma().
inline double polygamma(double x, double order) {
  if (x != x) return x;
  if (!(order >= 0 && order <= 100) || order != floor(order)) return nan("");
  const bool odd = static_cast<int>(order) % 2 == 1;
  if (is_gamma_pole(x)) return odd ? infinity() : nan("");
  const double s = order + 1;
  const double sign = odd ? 1 : -1;
  // Below zero, the terms are those from x's fraction upward and a finite run of negative ones.
  const double sum = x > 0 ? hurwitz_zeta(s, x)
                           : hurwitz_zeta(s, x - floor(x)) + sign * hurwitz_zeta(s, ceil(x) - x) -
                                 sign * hurwitz_zeta(s, 1 - x);
  return sign * tgamma(s) * sum;
}

}  // namespace tnr

#endif
