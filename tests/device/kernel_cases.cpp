#include "kernel_cases.h"

#include <cstring>

namespace tnr::test {
namespace {

template <class Visit>
auto with_type(DType dtype, const Visit& visit) {
  if (dtype == DType::float32) return visit(float{});
  if (dtype == DType::float64) return visit(double{});
  if (dtype == DType::int32) return visit(int32_t{});
  if (dtype == DType::int64) return visit(int64_t{});
  return visit(uint8_t{});
}

// Copies of arrays in a device's memory.
struct Uploaded {
  Uploaded(Device& device, const std::vector<Array>& arrays) {
    for (const Array& array : arrays) {
      const auto size = static_cast<int64_t>(array.bytes.size());
      const auto release = [&device, size](void* data) { device.release(data, size); };
      void* data = blocks.emplace_back(device.allocate(size), release).get();
      device.upload(data, array.bytes.data(), size);
      views.push_back(array.view_at(data));
    }
  }

  std::vector<std::shared_ptr<void>> blocks;
  std::vector<tnr_view> views;
};

std::string describe_case(const Case& call) {
  std::array<int, 2> codes{};
  std::memcpy(codes.data(), call.params.data(), sizeof codes);
  std::string text = join({"kernel ", int{call.kernel}, " (", codes[0], ", ", codes[1], ") on"});
  for (const auto* arrays : {&call.inputs, &call.outputs}) {
    for (Array array : *arrays) {
      const tnr_view view = array.view_at(array.bytes.data());
      text += join({" ", name_of(array.dtype())});
      for (int axis = 0; axis < view.rank; ++axis) {
        text += join({"[", view.shape[axis], " by ", view.strides[axis], "]"});
      }
    }
  }
  return text;
}

bool agree(long double actual, long double expected, double tolerance) {
  if (!std::isfinite(expected))
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= tolerance * std::max(1.0L, std::abs(expected));
}

}  // namespace

int64_t for_card(int64_t on_two) { return on_stand_in() ? on_two : 71 * on_two; }

Array::Array(DType dtype, const Extents& shape, Layout layout) {
  view_.dtype = static_cast<int32_t>(dtype);
  view_.rank = static_cast<int32_t>(shape.size());
  int64_t step = layout == Layout::reversed ? -1 : layout == Layout::spaced ? 2 : 1;
  int64_t last = 0;
  for (int i = 0; i < view_.rank; ++i) {
    const int axis = layout == Layout::column_major ? i : view_.rank - 1 - i;
    view_.shape[axis] = shape[axis];
    view_.strides[axis] = layout == Layout::repeated && axis == 0 ? 0 : step;
    last += (shape[axis] - 1) * std::abs(view_.strides[axis]);
    step *= shape[axis] + (layout == Layout::spaced ? 1 : 0);
  }
  origin_ = layout == Layout::reversed ? last : 0;
  // Ones are a value of every type, and no likely result.
  bytes.assign((last + 1) * size_of(dtype), 1);
}

Array& Array::randomize(double low, double high, unsigned seed) {
  std::mt19937 generator(seed + bytes.size());
  for (int64_t i = 0, count = cells(); i < count; ++i) {
    const double unit = (static_cast<double>(generator()) + 0.5) * 0x1p-32;
    set_cell(i, is_float(dtype())           ? low + unit * (high - low)
                : dtype() == DType::boolean ? std::floor(2 * unit)
                                            : low + std::floor(unit * (high - low + 1)));
  }
  return *this;
}

Array& Array::set(int64_t position, long double value) {
  set_cell(cell_of(position), value);
  return *this;
}

int64_t Array::count() const {
  int64_t count = 1;
  for (int axis = 0; axis < view_.rank; ++axis) count *= view_.shape[axis];
  return count;
}

long double Array::cell(int64_t index) const {
  return with_type(dtype(), [&](auto value) {
    std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
    return static_cast<long double>(value);
  });
}

void Array::set_cell(int64_t index, long double value) {
  with_type(dtype(), [&](auto element) {
    element = static_cast<decltype(element)>(value);
    std::memcpy(&bytes[index * sizeof element], &element, sizeof element);
  });
}

int64_t Array::cell_of(int64_t position) const {
  int64_t index = origin_;
  for (int axis = view_.rank - 1; axis >= 0; position /= view_.shape[axis--]) {
    index += position % view_.shape[axis] * view_.strides[axis];
  }
  return index;
}

tnr_view Array::view_at(void* memory) const {
  tnr_view view = view_;
  view.data = static_cast<char*>(memory) + origin_ * size_of(dtype());
  return view;
}

Array vector_of(DType dtype, const std::vector<long double>& values) {
  Array array(dtype, {static_cast<int64_t>(values.size())});
  for (int64_t i = 0; i < array.count(); ++i) array.set(i, values[i]);
  return array;
}

Device& plain_gpu() {
  static Device* const device = fresh_gpu().release();
  device->set_option("cudnn", 0);
  return *device;
}

Outcome run_on(Device& device, const Case& call) {
  Uploaded inputs(device, call.inputs);
  const Uploaded outputs(device, call.outputs);
  if (call.in_place) inputs.views.insert(inputs.views.begin(), outputs.views[0]);
  Outcome outcome{call.outputs, ""};
  try {
    device.run({call.kernel, static_cast<int32_t>(inputs.views.size()),
                static_cast<int32_t>(outputs.views.size()), inputs.views.data(),
                outputs.views.data(), call.params.data()});
    for (size_t i = 0; i < outputs.blocks.size(); ++i) {
      std::vector<char>& bytes = outcome.outputs[i].bytes;
      device.download(bytes.data(), outputs.blocks[i].get(), static_cast<int64_t>(bytes.size()));
    }
  } catch (const Error& error) {
    outcome.error = join({name_of(error.kind()), ": ", error.what()});
  }
  return outcome;
}

void expect_same_results(const Case& call, double tolerance) {
  const Outcome expected = run_on(cpu_device(), call);
  const Outcome actual = run_on(gpu(), call);
  if (!(expected.error + actual.error).empty()) {
    return expect(false, join({describe_case(call), ": CPU \"", expected.error, "\", GPU \"",
                               actual.error, "\""}));
  }
  for (size_t output = 0; output < call.outputs.size(); ++output) {
    const Array& a = actual.outputs[output];
    const Array& b = expected.outputs[output];
    if (a.bytes == b.bytes) continue;
    for (int64_t i = 0, count = a.cells(); i < count; ++i) {
      if (agree(a.cell(i), b.cell(i), is_float(a.dtype()) ? tolerance : 0)) continue;
      return expect(
          false, join({describe_case(call), ": cell ", i, " of output ", output, " is ",
                       static_cast<double>(b.cell(i)), ", not ", static_cast<double>(a.cell(i))}));
    }
  }
}

void expect_same_error(const Case& call) {
  const std::string expected = run_on(cpu_device(), call).error;
  const std::string actual = run_on(gpu(), call).error;
  expect(!expected.empty() && actual == expected,
         join({describe_case(call), " raises \"", expected, "\", not \"", actual, "\""}));
}

}  // namespace tnr::test
