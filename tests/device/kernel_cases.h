// Runs one kernel call on the GPU and on the CPU, through their tables, and compares the outcomes.
#ifndef TNR_TESTS_DEVICE_KERNEL_CASES_H
#define TNR_TESTS_DEVICE_KERNEL_CASES_H

#include <array>
#include <vector>

#include "harness.h"

namespace tnr::test {

using Extents = std::vector<int64_t>;

enum class Layout { row_major, column_major, reversed, spaced, repeated };

// An output cannot be `repeated`, which gives its first axis a stride of 0.
inline constexpr std::array kLayouts{Layout::row_major, Layout::column_major, Layout::reversed,
                                     Layout::spaced};
inline constexpr std::array kFloats{DType::float32, DType::float64};
inline constexpr std::array kIntegers{DType::int32, DType::int64};
inline constexpr std::array kTypes{DType::boolean, DType::int32, DType::int64, DType::float32,
                                   DType::float64};

// An extent that fills the card as `on_two` fills the stand-in's two multiprocessors.
int64_t for_card(int64_t on_two);

// An operand on the host. It owns exactly the memory that its strides reach.
class Array {
 public:
  Array(DType dtype, const Extents& shape, Layout layout = Layout::row_major);

  // Uniform, and seeded by the size and `seed`. Integers include both ends, and bools are 0 or 1.
  Array& randomize(double low = -1, double high = 1, unsigned seed = 0);

  // By row-major position. A long double holds any element.
  long double get(int64_t position) const { return cell(cell_of(position)); }
  Array& set(int64_t position, long double value);

  int64_t count() const;
  int64_t cells() const { return static_cast<int64_t>(bytes.size()) / size_of(dtype()); }
  long double cell(int64_t index) const;
  DType dtype() const { return static_cast<DType>(view_.dtype); }
  // Of a copy of `bytes`.
  tnr_view view_at(void* memory) const;

  std::vector<char> bytes;

 private:
  int64_t cell_of(int64_t position) const;
  void set_cell(int64_t index, long double value);

  tnr_view view_{};
  int64_t origin_ = 0;
};

Array vector_of(DType dtype, const std::vector<long double>& values);

struct Case {
  tnr_kernel kernel;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  Params params = {};
  // The first input is the first output itself.
  bool in_place = false;
};

struct Outcome {
  std::vector<Array> outputs;
  std::string error;  // its kind and message, or nothing
};

// A context without cuDNN, so that tnr's own kernels take every call.
Device& plain_gpu();

Outcome run_on(Device& device, const Case& call);

// Floats may differ by `tolerance` times the larger of 1 and the CPU's result. Gaps between an
// output's elements are compared too.
void expect_same_results(const Case& call, double tolerance = 0);
void expect_same_error(const Case& call);

inline double rounding_of(DType dtype) { return dtype == DType::float32 ? 1e-6 : 1e-14; }

}  // namespace tnr::test

#endif
