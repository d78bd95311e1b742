#ifndef TNR_CPU_MOMENTS_H
#define TNR_CPU_MOMENTS_H

#include <cmath>
#include <cstdint>

namespace tnr::cpu {

// A mean and a variance, from the sums of x - centre and of its square. Measuring from a centre
// among the values keeps the digits that squares of large values would lose.
struct Moments {
  Moments(double sum, double sum_of_squares, int64_t count)
      : drift(sum / static_cast<double>(count)),
        variance(sum_of_squares / static_cast<double>(count) - drift * drift) {
    if (variance < 0) variance = 0;
  }

  // If so, the sums should be taken again from the mean.
  bool centre_was_poor() const { return drift * drift > 16 * variance; }

  double drift;  // the mean, less the centre
  double variance;
};

inline double inverse_deviation(double variance, double epsilon) {
  return 1 / std::sqrt(variance + epsilon);
}

}  // namespace tnr::cpu

#endif
