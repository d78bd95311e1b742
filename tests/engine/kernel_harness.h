// Host arrays and calls for testing kernels.
#ifndef TNR_TESTS_KERNEL_HARNESS_H
#define TNR_TESTS_KERNEL_HARNESS_H

#include <gtest/gtest.h>
#include <tnr/backend.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu/cpu_backend.h"

namespace tnr::test {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

using Extents = std::vector<int64_t>;
using Bool = uint8_t;

template <class T>
constexpr tnr_dtype kDtype = std::is_same_v<T, float>     ? TNR_FLOAT32
                             : std::is_same_v<T, double>  ? TNR_FLOAT64
                             : std::is_same_v<T, int32_t> ? TNR_INT32
                             : std::is_same_v<T, int64_t> ? TNR_INT64
                                                          : TNR_BOOL;

enum class Layout { row_major, column_major, reversed, spaced };
constexpr Layout kLayouts[] = {Layout::row_major, Layout::column_major, Layout::reversed,
                               Layout::spaced};

inline Extents strides_for(const Extents& shape, Layout layout) {
  Extents strides(shape.size());
  int64_t step = layout == Layout::reversed ? -1 : layout == Layout::spaced ? 2 : 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = layout == Layout::column_major ? i : shape.size() - 1 - i;
    strides[axis] = step;
    step *= shape[axis] + (layout == Layout::spaced ? 1 : 0);
  }
  return strides;
}

// Owns exactly the memory that its strides reach, so that sanitizers see any stray access.
template <class T>
class Array {
 public:
  explicit Array(const Extents& shape, Layout layout = Layout::row_major)
      : Array(shape, strides_for(shape, layout)) {}

  // Strides may be zero or negative.
  Array(Extents shape, Extents strides) : shape_(std::move(shape)), strides_(std::move(strides)) {
    int64_t span = 1;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const int64_t reach = (shape_[axis] - 1) * strides_[axis];
      span += reach < 0 ? -reach : reach;
      if (reach < 0) origin_ -= reach;
      size_ *= shape_[axis];
    }
    memory_.assign(span, T(std::is_same_v<T, Bool> ? 1 : 77));
  }

  const Extents& shape() const { return shape_; }
  int64_t size() const { return size_; }

  // The element at a row-major position, whatever the strides.
  T& operator[](int64_t position) { return memory_[offset(position)]; }
  T operator[](int64_t position) const { return memory_[offset(position)]; }

  T& at(std::initializer_list<int64_t> index) {
    int64_t place = origin_;
    for (size_t axis = 0; axis < index.size(); ++axis)
      place += index.begin()[axis] * strides_[axis];
    return memory_[place];
  }

  // Uniform from `low` to `high`; integers include both ends.
  Array& randomize(std::mt19937& generator, double low = -1, double high = 1) {
    for (T& value : memory_) {
      const double unit = static_cast<double>(generator()) * 0x1p-32;
      value = std::is_integral_v<T> ? T(T(low) + T(unit * (high - low + 1)))
                                    : T(low + unit * (high - low));
    }
    return *this;
  }

  tnr_view view() const {
    tnr_view view{const_cast<T*>(memory_.data()) + origin_,
                  kDtype<T>,
                  static_cast<int32_t>(shape_.size()),
                  {},
                  {}};
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      view.shape[axis] = shape_[axis];
      view.strides[axis] = strides_[axis];
    }
    return view;
  }

 private:
  int64_t offset(int64_t position) const {
    int64_t place = origin_;
    for (size_t axis = shape_.size(); axis-- > 0; position /= shape_[axis]) {
      place += position % shape_[axis] * strides_[axis];
    }
    return place;
  }

  Extents shape_;
  Extents strides_;
  int64_t origin_ = 0;
  int64_t size_ = 1;
  std::vector<T> memory_;
};

template <class T>
Array<T> vector_of(const std::vector<T>& values) {
  Array<T> array({static_cast<int64_t>(values.size())});
  for (size_t i = 0; i < values.size(); ++i) array[static_cast<int64_t>(i)] = values[i];
  return array;
}

struct Call {
  tnr_kernel kernel;
  std::vector<tnr_view> inputs;
  std::vector<tnr_view> outputs;
  const void* params = nullptr;

  tnr_call get() const {
    return {kernel,
            static_cast<int32_t>(inputs.size()),
            static_cast<int32_t>(outputs.size()),
            inputs.data(),
            outputs.data(),
            params};
  }
};

// An open context of the CPU back end.
class Cpu {
 public:
  Cpu() { EXPECT_EQ(table().open(0, &context_, &message_), TNR_OK); }
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;
  ~Cpu() { table().close(context_); }

  static const tnr_backend& table() { return *cpu::backend(); }
  tnr_context* context() const { return context_; }
  std::string message() const { return message_.text; }

  tnr_status set(const char* option, int64_t value) {
    return table().set_option(context_, option, value, &message_);
  }
  int64_t get(const char* option) {
    int64_t value = -1;
    EXPECT_EQ(table().get_option(context_, option, &value, &message_), TNR_OK);
    return value;
  }

  bool accepts(const Call& call) const {
    const tnr_call plain = call.get();
    return table().accepts(context_, &plain) != 0;
  }
  tnr_status launch(const Call& call) {
    const tnr_call plain = call.get();
    return table().launch(context_, &plain, &message_);
  }
  // Launches a call that must succeed.
  void run(const Call& call) { EXPECT_EQ(launch(call), TNR_OK) << message(); }

 private:
  tnr_context* context_ = nullptr;
  tnr_message message_{};
};

// Runs a check under each instruction set that this CPU has, with 1 thread and with 3.
inline void on_every_cpu(const std::function<void(Cpu&)>& check) {
  Cpu cpu;
  for (int64_t set = 0; set <= cpu.get("best_instruction_set"); ++set) {
    for (const int threads : {1, 3}) {
      SCOPED_TRACE(testing::Message() << "instruction set " << set << ", threads " << threads);
      ASSERT_EQ(cpu.set("instruction_set", set), TNR_OK);
      ASSERT_EQ(cpu.set("threads", threads), TNR_OK);
      ASSERT_EQ(cpu.set("workers", threads), TNR_OK);
      check(cpu);
    }
  }
}

}  // namespace tnr::test

#endif
