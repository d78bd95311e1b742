// NaN, infinities and large means in the layers that cuDNN runs, where a library may differ from
// the CPU though it agrees on ordinary numbers.
#include "harness.h"
#include "ops/functions.h"
#include "ops/registry.h"

namespace tnr::test {
namespace {

// Puts `value` in the middle of the first observation.
Value with_value(const Value& x, double value) {
  std::vector<double> values = numbers(x.tensor());
  values[values.size() / x.shape()[0] / 2] = value;
  return Value::literal(tensor_of(values, x.type()));
}

Value apply_on(Device& device, const char* op, Values inputs, const Attrs& attrs = {}) {
  for (Value& input : inputs) input = moved(input, device);
  return apply_all(op_named(op), inputs, attrs)[0];
}

// Winograd's algorithm and the FFT spread a number that is not finite beyond its window. So it
// must not be lost, and must not reach the second observation.
void expect_kept_apart(const char* op, const Values& inputs, const Attrs& attrs, bool mixes_rows) {
  const Value found = apply_on(gpu(), op, inputs, attrs);
  const Value expected = apply_on(cpu_device(), op, inputs, attrs);
  const std::vector<double> a = numbers(found.tensor()), b = numbers(expected.tensor());
  int64_t lost = 0;
  for (size_t i = 0; i < a.size(); ++i) lost += !std::isfinite(b[i]) && std::isfinite(a[i]) ? 1 : 0;
  expect(lost == 0, join({op, " keeps what is not finite (it lost ", lost, ")"}));
  if (!mixes_rows)
    expect_close(slice(found, 0, 1, 1).tensor(), slice(expected, 0, 1, 1).tensor(), 1e-4, op);
}

DEVICE_TEST(extreme_convolution_keeps_nan_and_infinities) {
  const Value w = noise({3, 3, 4, 4}, 2), bias = noise({4}, 3), dy = noise({2, 6, 6, 4}, 4);
  for (const double value : {std::nan(""), -HUGE_VAL, HUGE_VAL}) {
    const Value x = with_value(noise({2, 8, 8, 4}, 1), value);
    for (const bool relu : {false, true})
      expect_kept_apart("conv", {x, w, bias}, {{"relu", relu}}, false);
    expect_kept_apart("conv_input_grad", {x, w}, {{"space", Dims{10, 10}}}, false);
    expect_kept_apart("conv_weight_grad", {x, dy}, {{"size", Dims{3, 3}}}, true);
  }
}

DEVICE_TEST(extreme_convolution_keeps_the_digits_of_large_means) {
  const Values inputs{noise({2, 8, 8, 16}, 1, DType::float32, 9999, 10001),
                      noise({3, 3, 16, 16}, 2, DType::float32, 0, 1)};
  expect_close(apply_on(gpu(), "conv", inputs).tensor(),
               apply_on(cpu_device(), "conv", inputs).tensor(), 1e-5, "a convolution");
}

DEVICE_TEST(extreme_recurrent_layers_match_the_cpu) {
  for (const auto& [cell, gates] : {std::pair{"lstm", 4}, {"gru", 3}, {"tanh", 1}}) {
    const int64_t units = 8, sums = units * gates;
    const Value x = noise({2, 3, 4}, 1);
    for (const Value& input : {with_value(x, NAN), with_value(x, -HUGE_VAL), x + 1e4}) {
      const Values inputs{input, noise({4, sums}, 2, DType::float32, 0.1, 1),
                          noise({units, sums}, 3), noise({sums}, 4), noise({sums}, 5)};
      const Attrs attrs{{"cell", cell}, {"sequences", true}};
      expect_close(apply_on(gpu(), "recurrent_layer", inputs, attrs).tensor(),
                   apply_on(cpu_device(), "recurrent_layer", inputs, attrs).tensor(), 1e-4,
                   join({cell, " on ", numbers(input.tensor())[6]}));
    }
  }
}

}  // namespace
}  // namespace tnr::test
