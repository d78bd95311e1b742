#include <cmath>

#include "kernel_harness.h"

namespace tnr::test {
namespace {

const std::vector<Extents>& awkward_shapes() {
  static const std::vector<Extents> shapes{{},          {1, 1},          {37},     {2, 3},
                                           {700, 3},    {5, 1, 9, 2, 3}, {67, 45}, {3, 9001},
                                           {33, 5, 41}, {311, 293}};
  return shapes;
}

// Any of the layouts, with some axes broadcast.
template <class T>
Array<T> any_input(const Extents& shape, std::mt19937& random, double low, double high) {
  Extents strides = strides_for(shape, kLayouts[random() % 4]);
  for (int64_t& stride : strides) stride = random() % 4 == 0 ? 0 : stride;
  return Array<T>(shape, strides).randomize(random, low, high);
}

// Calls check(cpu, shape, layout of the output, random numbers).
void for_many_shapes(
    const std::function<void(Cpu&, const Extents&, Layout, std::mt19937&)>& check) {
  std::mt19937 random(1);
  on_every_cpu([&](Cpu& cpu) {
    for (const Extents& shape : awkward_shapes()) {
      for (const Layout layout : kLayouts) check(cpu, shape, layout, random);
    }
  });
}

template <class From, class To>
void check_copy(Cpu& cpu, const Extents& shape, Layout layout, std::mt19937& random) {
  const auto x = any_input<From>(shape, random, 0, std::is_same_v<From, Bool> ? 1 : 100);
  const Array<To> y(shape, layout);
  cpu.run({TNR_KERNEL_COPY, {x.view()}, {y.view()}});
  for (int64_t i = 0; i < y.size(); ++i) ASSERT_EQ(y[i], static_cast<To>(x[i])) << i;
}

TEST(CpuCopy, MovesAndConvertsBetweenAnyStrides) {
  for_many_shapes(check_copy<float, float>);
  for_many_shapes(check_copy<double, double>);
  for_many_shapes(check_copy<Bool, Bool>);
  for_many_shapes(check_copy<double, float>);
  for_many_shapes(check_copy<Bool, float>);
  for_many_shapes(check_copy<float, int64_t>);
}

TEST(CpuCopy, PutsTheChannelsOfRsImagesLast) {
  std::mt19937 random(1);
  on_every_cpu([&](Cpu& cpu) {
    for (const int64_t n : {2, 16, 37}) {
      const Extents shape{n, 5, 70, 3};
      const auto x = Array<float>(shape, Extents{1, 3 * n, 15 * n, n}).randomize(random, 0, 1);
      const Array<float> y(shape);
      cpu.run({TNR_KERNEL_COPY, {x.view()}, {y.view()}});
      for (int64_t i = 0; i < y.size(); ++i) ASSERT_EQ(y[i], x[i]) << i;
    }
  });
}

template <class To, class From>
tnr_status convert(From value, To* result = nullptr) {
  const auto x = vector_of<From>({value});
  const Array<To> y({1});
  const tnr_status status = Cpu().launch({TNR_KERNEL_COPY, {x.view()}, {y.view()}});
  if (result != nullptr) *result = y[0];
  return status;
}

TEST(CpuCopy, RefusesWhatAnIntegerCannotHold) {
  int32_t whole = 0;
  EXPECT_EQ(convert(-2147483648.9, &whole), TNR_OK);
  EXPECT_EQ(whole, INT32_MIN);
  EXPECT_EQ(convert(2147483647.9, &whole), TNR_OK);
  EXPECT_EQ(whole, INT32_MAX);
  EXPECT_EQ(convert<int64_t>(-0x1p63F), TNR_OK);
  for (const double value : {-2147483649.0, 2147483648.0, kInf, -kInf, kNaN}) {
    EXPECT_EQ(convert<int32_t>(value), TNR_ERROR_DATA) << value;
  }
  EXPECT_EQ(convert<int64_t>(0x1p63), TNR_ERROR_DATA);
  EXPECT_EQ(convert<int32_t>(int64_t{1} << 31), TNR_ERROR_DATA);
  EXPECT_EQ(convert<Bool>(kNaN), TNR_ERROR_DATA);
  Bool truth = 0;
  EXPECT_EQ(convert(256, &truth), TNR_OK);
  EXPECT_EQ(truth, 1);
}

TEST(CpuFill, FillsAndCounts) {
  for_many_shapes([](Cpu& cpu, const Extents& shape, Layout layout, std::mt19937&) {
    const Array<float> y(shape, layout);
    const tnr_fill_params params{-2.5};
    cpu.run({TNR_KERNEL_FILL, {}, {y.view()}, &params});
    const Array<int32_t> count({y.size()}, layout);
    cpu.run({TNR_KERNEL_IOTA, {}, {count.view()}});
    for (int64_t i = 0; i < y.size(); ++i) ASSERT_TRUE(y[i] == -2.5F && count[i] == i) << i;
  });
}

double plain_binary(int function, double a, double b) {
  const double results[] = {a + b,
                            a - b,
                            a * b,
                            a - std::floor(a / b) * b,
                            std::floor(a / b),
                            std::fmin(a, b),
                            std::fmax(a, b),
                            1.0 * (a == b),
                            1.0 * (a != b),
                            1.0 * (a < b),
                            1.0 * (a <= b),
                            a / b,
                            0,
                            0,
                            0,
                            b > 0 ? a : 0};
  return results[function];
}

template <class T, class Result>
void check_binary(Cpu& cpu, const Extents& shape, Layout layout, std::mt19937& random,
                  std::initializer_list<int> functions) {
  const tnr_function_params params{functions.begin()[random() % functions.size()]};
  const auto a = any_input<T>(shape, random, -9, 9);
  const auto b = any_input<T>(shape, random, std::is_integral_v<T> ? 1 : -9, 9);
  const Array<Result> y(shape, layout);
  cpu.run({TNR_KERNEL_BINARY, {a.view(), b.view()}, {y.view()}, &params});
  for (int64_t i = 0; i < y.size(); ++i) {
    ASSERT_EQ(y[i], static_cast<Result>(plain_binary(params.function, a[i], b[i])))
        << "function " << params.function << " at " << i;
  }
}

TEST(CpuBinary, MatchesPlainArithmetic) {
  for_many_shapes([](Cpu& cpu, const Extents& shape, Layout layout, std::mt19937& random) {
    check_binary<float, float>(cpu, shape, layout, random, {0, 1, 2, 5, 6, 11, 15});
    check_binary<double, double>(cpu, shape, layout, random, {0, 1, 2, 5, 6, 11, 15});
    check_binary<int32_t, int32_t>(cpu, shape, layout, random, {0, 1, 2, 3, 4, 5, 6});
    check_binary<float, Bool>(cpu, shape, layout, random, {7, 8, 9, 10});
    check_binary<int32_t, Bool>(cpu, shape, layout, random, {7, 8, 9, 10});
  });
}

TEST(CpuBinary, WorksInPlace) {
  for_many_shapes([](Cpu& cpu, const Extents& shape, Layout layout, std::mt19937& random) {
    const auto a = any_input<float>(shape, random, -1, 1);
    const Array<float> before = Array<float>(shape, layout).randomize(random);
    Array<float> y = before;
    const tnr_function_params params{TNR_BINARY_SUBTRACT};
    cpu.run({TNR_KERNEL_BINARY, {a.view(), y.view()}, {y.view()}, &params});
    for (int64_t i = 0; i < y.size(); ++i) ASSERT_EQ(y[i], a[i] - before[i]) << i;
  });
}

template <class T>
void check_select(Cpu& cpu, const Extents& shape, Layout layout, std::mt19937& random) {
  const auto condition = any_input<Bool>(shape, random, 0, 1);
  const auto a = any_input<T>(shape, random, 0, 99);
  const auto b = any_input<T>(shape, random, 0, 99);
  const Array<T> y(shape, layout);
  cpu.run({TNR_KERNEL_SELECT, {condition.view(), a.view(), b.view()}, {y.view()}});
  for (int64_t i = 0; i < y.size(); ++i) ASSERT_EQ(y[i], condition[i] ? a[i] : b[i]) << i;
}

TEST(CpuSelect, PicksByCondition) {
  for_many_shapes(check_select<float>);
  for_many_shapes(check_select<int64_t>);
}

}  // namespace
}  // namespace tnr::test
