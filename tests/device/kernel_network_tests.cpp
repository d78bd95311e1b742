// Windows and the fused kernels of training against the CPU's.
#include "kernel_cases.h"

namespace tnr::test {
namespace {

constexpr DType kFloat = DType::float32;

Array floats(const Extents& shape, double low = -1, double high = 1, unsigned seed = 0) {
  return Array(kFloat, shape).randomize(low, high, seed);
}

struct Geometry {
  Extents x;
  Extents places;
  tnr_window_params params;

  Extents y(bool with_taps) const {
    Extents shape{x[0]};
    shape.insert(shape.end(), places.begin(), places.end());
    if (with_taps) shape.push_back(params.size[0] * params.size[1] * params.size[2]);
    shape.push_back(x.back());
    return shape;
  }
};

// Windows that tile, overlap, skip, dilate and hang over both ends; and positions beyond 32 bits.
std::vector<Geometry> geometries() {
  constexpr int64_t kFar = int64_t{1} << 33;
  return {{{for_card(3), 16, 14, 17},
           {8, 7},
           {2, 0, 1, {2, 2, 1}, {2, 2, 1}, {1, 1, 1}, {0, 0, 0}, 0, 0}},
          {{2, 9, 8, 3}, {5, 8}, {2, 0, 1, {3, 4, 1}, {2, 1, 1}, {1, 1, 1}, {1, 1, 0}, -7, 0}},
          {{3, 23, 2}, {5}, {1, 0, 1, {2, 1, 1}, {5, 1, 1}, {3, 1, 1}, {2, 0, 0}, 0.5, 0}},
          {{2, 5, 6, 7, 1}, {5, 3, 2}, {3, 0, 1, {3, 2, 3}, {1, 2, 3}, {2, 1, 2}, {2, 0, 1}, 0, 0}},
          {{2, 5, 3},
           {2},
           {1, 0, 1, {2, 1, 1}, {kFar + 1, 1, 1}, {kFar, 1, 1}, {kFar - 1, 0, 0}, 9, 0}}};
}

DEVICE_TEST(kernel_unfold_and_fold) {
  for (const Geometry& geometry : geometries()) {
    for (const DType dtype : kFloats) {
      const Array x = Array(dtype, geometry.x).randomize();
      const Array y = Array(dtype, geometry.y(true)).randomize();
      expect_same_results({TNR_KERNEL_UNFOLD, {x}, {y}, geometry.params});
      expect_same_results({TNR_KERNEL_FOLD, {y}, {x}, geometry.params});
    }
  }
}

DEVICE_TEST(kernel_pooling) {
  for (const Geometry& geometry : geometries()) {
    Array x = floats(geometry.x, -4, 4);
    const Array y = floats(geometry.y(false));
    expect_same_results({TNR_KERNEL_MEAN_POOL, {x}, {y}, geometry.params}, 1e-6);
    expect_same_results({TNR_KERNEL_MEAN_POOL_GRAD, {y}, {x}, geometry.params}, 1e-6);
    // Ties, -Inf and NaN decide where the gradient goes.
    for (int64_t i = 0; i < x.count(); ++i) {
      x.set(i, i % 29 == 3 ? NAN : x.get(i) < -1 ? -HUGE_VALL : std::round(x.get(i)));
    }
    expect_same_results({TNR_KERNEL_MAX_POOL, {x}, {y}, geometry.params});
    expect_same_results({TNR_KERNEL_MAX_POOL_GRAD, {y, x}, {x}, geometry.params}, 1e-6);
  }
}

void check_normalization(bool over_rows, const Array& x, const Extents& shape, double tolerance) {
  const Array scale = floats({shape[1]}, 0.5, 2);
  const Array moment(kFloat, {shape[over_rows ? 0 : 1]});
  Case forward{over_rows ? TNR_KERNEL_LAYER_NORM : TNR_KERNEL_BATCH_NORM,
               {x, scale, floats({shape[1]}, -1, 1, 1)},
               {Array(kFloat, shape), moment, moment}};
  for (const int activation : {TNR_ACTIVATION_RELU, TNR_ACTIVATION_NONE}) {
    forward.params = tnr_norm_params{1e-3, activation};
    expect_same_results(forward, tolerance);
  }
  const std::vector<Array> results = run_on(cpu_device(), forward).outputs;
  // dscale is a sum that cancels, so its error grows with the root of the rows.
  expect_same_results({over_rows ? TNR_KERNEL_LAYER_NORM_GRAD : TNR_KERNEL_BATCH_NORM_GRAD,
                       {floats(shape, -1, 2, 2), x, scale, results[1], results[2]},
                       {Array(kFloat, shape), scale, scale},
                       forward.params},
                      tolerance + 1e-6 * std::sqrt(shape[0]));
}

DEVICE_TEST(kernel_normalization) {
  // In one, two and three launches, and with blocks that go round the grid.
  for (const Extents& shape :
       {Extents{1, 1}, Extents{5, 3}, Extents{67, 301}, Extents{600, 45},
        Extents{for_card(2100), 29}, Extents{21, for_card(1100)}, Extents{2, for_card(9001)}}) {
    for (const bool over_rows : {false, true}) {
      check_normalization(over_rows, floats(shape, -1, 3), shape, 2e-5);
    }
  }
}

DEVICE_TEST(kernel_normalization_keeps_digits) {
  for (const bool over_rows : {false, true}) {
    const Extents shape = over_rows ? Extents{2, 20001} : Extents{20001, 2};
    check_normalization(over_rows, floats(shape, 9999, 10001), shape, 2e-5);
    check_normalization(over_rows, floats(shape, 0, 0).set(0, 1000.1), shape, 1e-4);
  }
}

DEVICE_TEST(kernel_softmax) {
  for (const Extents& shape :
       {Extents{1, 1}, Extents{for_card(4001), 3}, Extents{45, 100}, Extents{2, 5000}}) {
    const int64_t count = shape[0] * shape[1];
    const Array x = floats(shape, 90, 110).set(0, -HUGE_VALL).set(count - 1, NAN);
    const Array dy = floats(shape, -1, 1, 1);
    const Array y = run_on(plain_gpu(), {TNR_KERNEL_SOFTMAX, {x}, {dy}}).outputs[0];
    const Array dx = run_on(plain_gpu(), {TNR_KERNEL_SOFTMAX_GRAD, {dy, y}, {dy}}).outputs[0];
    for (int64_t first = 0; first < count; first += shape[1]) {
      long double sum = 0, mean = 0;
      for (int64_t i = first; i < first + shape[1]; ++i) {
        sum += std::exp(x.get(i));
        mean += y.get(i) * dy.get(i);
      }
      for (int64_t i = first; i < first + shape[1]; ++i) {
        EXPECT(std::isnan(sum) ? std::isnan(y.get(i))
                               : std::abs(y.get(i) - std::exp(x.get(i)) / sum) < 1e-6 &&
                                     std::abs(dx.get(i) - y.get(i) * (dy.get(i) - mean)) < 1e-6);
      }
    }
  }
}

DEVICE_TEST(kernel_cross_entropy) {
  for (const Extents& shape : {Extents{1, 1}, Extents{for_card(9001), 3}, Extents{45, 100},
                               Extents{67, 301}, Extents{2, 5000}}) {
    const auto classes = static_cast<double>(shape[1]);
    Case call{TNR_KERNEL_CROSS_ENTROPY,
              {floats(shape, 90, 110), Array(DType::int32, {shape[0]}).randomize(0, classes - 1)},
              {Array(kFloat, {shape[0]}), Array(kFloat, shape)}};
    call.inputs[0].set(0, -HUGE_VALL).set(shape[0] * shape[1] - 1, NAN);
    expect_same_results(call, 4e-6);
    for (const double label : {-1.0, classes}) {
      call.inputs[1].set(shape[0] - 1, label);
      expect_same_error(call);
    }
  }
}

DEVICE_TEST(kernel_optimizer_step) {
  const Extents shape{for_card(9001)};
  const Array weights = floats(shape, -1, 1, 1);
  const Array mean = floats(shape, -0.1, 0.1, 2);
  const Array square = floats(shape, 0, 0.01, 3);
  const std::vector<std::pair<int, std::vector<Array>>> states{
      {TNR_OPTIMIZER_SGD, {weights}},
      {TNR_OPTIMIZER_SGD, {weights, mean}},
      {TNR_OPTIMIZER_RMSPROP, {weights, square}},
      {TNR_OPTIMIZER_ADAM, {weights, mean, square}}};
  for (const auto& [optimizer, state] : states) {
    for (const auto& [step, beta1] : {std::pair{1, 0.9}, {7, 0.0}, {100000, 0.9}}) {
      expect_same_results(
          {TNR_KERNEL_OPTIMIZER_STEP,
           {floats(shape), Array(kFloat, {}).set(0, 0.1), Array(DType::int64, {}).set(0, step)},
           state,
           tnr_optimizer_params{optimizer, beta1, 0.999, 1e-3, 0.01, 0.1}},
          2e-6);
    }
  }
}

DEVICE_TEST(kernel_optimizer_steps_match_the_cpu_one_by_one) {
  const tnr_optimizer_params each{TNR_OPTIMIZER_ADAM, 0.9, 0.999, 1e-3, 0.01, 0.1};
  constexpr unsigned long long kDecays = 0x8000'0001'0000'0005;
  for (const auto& [optimizer, moments] : {std::pair{TNR_OPTIMIZER_SGD, 0},
                                           {TNR_OPTIMIZER_SGD, 1},
                                           {TNR_OPTIMIZER_RMSPROP, 1},
                                           {TNR_OPTIMIZER_ADAM, 2}}) {
    tnr_optimizer_steps_params params{each, kDecays};
    params.each.optimizer = optimizer;
    Case joint{TNR_KERNEL_OPTIMIZER_STEPS, {}, {}, params};
    std::vector<Array> expected;
    for (unsigned i = 0; i < TNR_MAX_OPTIMIZER_STEPS; ++i) {
      const Extents shape{std::array<int64_t, 4>{1, 256, 257, 30}[i % 4] +
                          (i == 5 ? for_card(9001) : 0)};
      tnr_optimizer_params own = params.each;
      if ((kDecays >> i & 1) == 0) own.l2 = own.decay = 0;
      Case alone{TNR_KERNEL_OPTIMIZER_STEP,
                 {floats(shape, -1, 1, i), Array(kFloat, {}).set(0, 0.1 + 0.01 * i),
                  Array(DType::int64, {}).set(0, 1 + i)},
                 {floats(shape, -1, 1, 100 + i)},
                 own};
      for (int k = 0; k < moments; ++k) alone.outputs.push_back(floats(shape, 0, 0.1, 200 + k));
      joint.inputs.insert(joint.inputs.end(), alone.inputs.begin(), alone.inputs.end());
      joint.outputs.insert(joint.outputs.end(), alone.outputs.begin(), alone.outputs.end());
      for (const Array& output : run_on(cpu_device(), alone).outputs) expected.push_back(output);
    }
    const Outcome actual = run_on(plain_gpu(), joint);
    EXPECT(actual.error.empty());
    for (size_t i = 0; i < expected.size(); ++i) {
      bool close = true;
      for (int64_t at = 0; at < expected[i].count(); ++at) {
        close = close && std::abs(actual.outputs[i].get(at) - expected[i].get(at)) < 1e-5;
      }
      expect(close, join({"output ", i, " of optimizer ", int{optimizer}}));
    }
  }
}

DEVICE_TEST(kernel_periodic_features) {
  for (const auto& [rows, columns, waves] :
       {std::array<int64_t, 3>{1, 1, 1}, {37, 21, 16}, {5, 3, 150}, {2100, 2, 5}}) {
    const std::vector inputs{floats({rows, columns}, -3, 3), floats({columns, waves}, -4, 4, 1),
                             floats({columns, waves}, -3, 3, 2),
                             floats({columns, waves, 3}, -0.2, 0.2)};
    const Array dy = floats({rows, columns, 3}, -0.1, 0.1);
    expect_same_results({TNR_KERNEL_PERIODIC, inputs, {dy}}, 2e-5);
    expect_same_results({TNR_KERNEL_PERIODIC_GRAD,
                         {dy, inputs[0], inputs[1], inputs[2], inputs[3]},
                         {inputs[1], inputs[2], inputs[3]}},
                        2e-5);
  }
}

DEVICE_TEST(kernel_linear_adds_its_bias) {
  const int64_t rows = for_card(911);
  for (const DType dtype : kFloats) {
    expect_same_results({TNR_KERNEL_LINEAR,
                         {Array(dtype, {rows, 2}).randomize(), Array(dtype, {2, 37}).randomize(),
                          Array(dtype, {37}).randomize()},
                         {Array(dtype, {rows, 37})},
                         tnr_function_params{TNR_ACTIVATION_RELU}},
                        rounding_of(dtype));
  }
}

// Small models are bound by launches, and large reductions need the whole card.
DEVICE_TEST(kernel_reductions_take_more_launches_only_when_large) {
  if (!on_stand_in()) throw Skip{"only the stand-in counts launches"};
  const auto launches = [](const Case& call) {
    const int64_t before = stand_in_counter("launches");
    EXPECT(run_on(plain_gpu(), call).error.empty());
    return stand_in_counter("launches") - before;
  };
  const Array column = floats({29});
  for (const auto& [rows, sum, norm] : {std::array{256, 1, 1}, {600, 2, 2}, {2100, 2, 3}}) {
    const Array x = floats({rows, 29});
    EXPECT(launches(
               {TNR_KERNEL_REDUCE, {x}, {floats({1, 29})}, tnr_function_params{TNR_REDUCE_SUM}}) ==
           sum);
    EXPECT(launches({TNR_KERNEL_BATCH_NORM,
                     {x, column, column},
                     {x, column, column},
                     tnr_norm_params{1e-3, 0}}) == norm);
  }
}

}  // namespace
}  // namespace tnr::test
