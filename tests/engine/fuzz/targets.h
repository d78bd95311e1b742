// What is fuzzed: briefly by fuzz_test.cpp, and at length by tools/fuzz. A target may raise a
// format or data error. Anything else that it throws, and any report by a sanitizer, is a fault.
#ifndef TNR_TESTS_FUZZ_TARGETS_H
#define TNR_TESTS_FUZZ_TARGETS_H

#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/error.h"
#include "io/mxnet_arrays.h"
#include "io/onnx_schema.h"
#include "io/stored.h"

namespace tnr::fuzz {

inline void require(bool holds, const char* fault) {
  if (!holds) throw std::logic_error(fault);
}

// What the bindings rely on.
inline void check_message(const io::Message& message, std::string_view file) {
  for (const io::Slot& slot : message) {
    const io::FieldKind kind = slot.field->kind;
    const size_t size = kind == io::FieldKind::float32 ? 4 : 8;
    const size_t count = slot.numbers.size() / size + slot.strings.size() + slot.messages.size();
    require(slot.numbers.size() % size == 0, "a part of a number");
    require(slot.field->repeated || count == 1, "a single field without a single value");
    for (const std::string_view text : slot.strings) {
      require(text.data() >= file.data() && text.data() + text.size() <= file.data() + file.size(),
              "a string outside the file");
    }
    for (const io::Message& inner : slot.messages) check_message(inner, file);
  }
}

inline void parse_onnx(std::string_view bytes) {
  check_message(io::parse_message(bytes, io::onnx::schema(), io::onnx::kModel), bytes);
}

// The first byte picks the type, which leaves the numbers unaligned.
inline void recode_numbers(std::string_view bytes) {
  constexpr std::array kNames{"f16", "bf16", "f32", "f64", "i8",  "i16", "i32",
                              "i64", "u8",   "u16", "u32", "u64", "bool"};
  if (bytes.empty()) return;
  const io::StoredType& type = io::stored_type(kNames[static_cast<uint8_t>(bytes[0]) % 13]);
  const auto size = static_cast<int64_t>(bytes.size() - 1);
  std::vector<char> numbers(size / type.size * size_of(type.decoded));
  type.decode(bytes.data() + 1, size / type.size, numbers.data());
  std::vector<char> stored(size / size_of(type.encoded) * type.size);
  type.encode(bytes.data() + 1, size / size_of(type.encoded), stored.data());
}

// Decodes every block by its shape, as the bindings do.
inline void parse_mxnet(std::string_view bytes) {
  const io::mxnet::Contents contents = io::mxnet::parse_arrays(bytes);
  require(contents.names.empty() || contents.names.size() == contents.arrays.size(), "odd names");
  for (const io::mxnet::Array& array : contents.arrays) {
    require(array.blocks.size() != 1 || array.blocks[0].shape == array.shape, "two dense shapes");
    for (const io::mxnet::Block& block : array.blocks) {
      int64_t count = 1;
      for (const int64_t extent : block.shape) count *= extent;
      require(count * block.type->size == static_cast<int64_t>(block.bytes.size()), "a wrong size");
      std::vector<char> numbers(count * size_of(block.type->decoded));
      block.type->decode(block.bytes.data(), count, numbers.data());
    }
  }
}

struct Target {
  const char* name;
  void (*read)(std::string_view bytes);

  bool accepts(std::string_view bytes) const {
    try {
      read(bytes);
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::format && error.kind() != ErrorKind::data) throw;
      return false;
    }
  }
};

inline constexpr Target kOnnx{"onnx", parse_onnx};
inline constexpr Target kNumbers{"numbers", recode_numbers};
inline constexpr Target kMxnet{"mxnet", parse_mxnet};
inline constexpr std::array kTargets{kOnnx, kNumbers, kMxnet};

}  // namespace tnr::fuzz

#endif
