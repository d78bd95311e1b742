// Makes and reads the engine's values in tests.
#ifndef TNR_TESTS_ENGINE_VALUES_H
#define TNR_TESTS_ENGINE_VALUES_H

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "device/devices.h"
#include "device/transfer.h"
#include "ops/value.h"

namespace tnr::test {

// In row-major order.
inline std::vector<double> numbers(const Tensor& tensor) {
  std::vector<double> values(tensor.count());
  assign(tensor, borrow(values.data(), {DType::float64, tensor.shape()}, row_major(tensor.rank())));
  return values;
}

inline Tensor tensor_of(const std::vector<double>& values, const Type& type) {
  Tensor tensor = cpu_device().empty(type);
  assign(borrow(values.data(), {DType::float64, type.shape}, row_major(type.shape.size())), tensor);
  return tensor;
}

// A literal of numbers spread evenly between `low` and `high`.
inline Value noise(const Shape& shape, unsigned seed, DType dtype = DType::float32, double low = -1,
                   double high = 1) {
  std::mt19937 generator(seed);
  std::vector<double> values(shape.count());
  for (double& value : values)
    value = low + (high - low) * (static_cast<double>(generator()) + 0.5) * 0x1p-32;
  return Value::literal(tensor_of(values, {dtype, shape}));
}

// The largest difference, relative to the larger of 1 and the expected size. NaN matches NaN alone.
inline double distance(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) return INFINITY;
  const std::vector<double> a = numbers(actual);
  const std::vector<double> b = numbers(expected);
  double worst = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const double gap = std::abs(a[i] - b[i]) / std::max(1.0, std::abs(b[i]));
    worst = std::isnan(gap) ? INFINITY : std::max(worst, gap);
  }
  return worst;
}

}  // namespace tnr::test

#endif
