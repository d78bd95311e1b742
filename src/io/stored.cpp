#include "io/stored.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/error.h"

namespace tnr::io {
namespace {

float float_from_bits(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

float widen_bf16(uint16_t bits) { return float_from_bits(uint32_t{bits} << 16); }

float widen_f16(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t size = bits & 0x7FFFU;
  if (size < 0x400) return static_cast<float>(size) * (sign != 0 ? -0x1p-24F : 0x1p-24F);
  const uint32_t rebias = size < 0x7C00 ? 127 - 15 : 255 - 31;
  return float_from_bits(sign | ((size << 13) + (rebias << 23)));
}

// To 16 bits, of which `kFraction` are the fraction. Rounds once, to the nearest even.
template <int kFraction>
uint16_t narrow_to_half(double value) {
  constexpr int kLeastExponent = 2 - (1 << (14 - kFraction));
  constexpr int kInfinity = 0x8000 - (1 << kFraction);
  if (std::isnan(value)) return kInfinity | (1 << (kFraction - 1));
  const double size = std::min(std::abs(value), 0x1p128);
  const int exponent = size == 0 ? kLeastExponent : std::max(std::ilogb(size), kLeastExponent);
  // The leading 1, and any carry from rounding, add to the exponent's bits.
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, kFraction - exponent)));
  const int bits = std::min(((exponent - kLeastExponent) << kFraction) + steps, kInfinity);
  return static_cast<uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

uint8_t as_flag(uint8_t byte) { return byte != 0 ? 1 : 0; }

template <class To, class From>
To exactly(From value) {
  const auto result = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse)
  if (static_cast<From>(result) != value || (result > 0) != (value > 0)) {
    fail(ErrorKind::data, {"The number ", static_cast<double>(value), " does not fit its type."});
  }
  return result;
}

template <class To, class From>
void convert_each(To (*convert)(From), const void* from, int64_t count, void* to) {
  for (int64_t i = 0; i < count; ++i) {
    From value{};
    std::memcpy(&value, static_cast<const char*>(from) + i * sizeof(From), sizeof(From));
    const To result = convert(value);
    std::memcpy(static_cast<char*>(to) + i * sizeof(To), &result, sizeof(To));
  }
}

template <auto convert>
void converted(const void* from, int64_t count, void* to) {
  convert_each(convert, from, count, to);
}

template <int kSize>
void copied(const void* from, int64_t count, void* to) {
  if (count > 0) std::memcpy(to, from, count * kSize);
}

template <class Stored, class Held>
constexpr StoredType integers(const char* name) {
  return {name,
          sizeof(Stored),
          sizeof(Held) == 4 ? DType::int32 : DType::int64,
          DType::int64,
          converted<exactly<Held, Stored>>,
          converted<exactly<Stored, int64_t>>};
}

constexpr std::array<StoredType, 13> kStoredTypes{{
    {"f16", 2, DType::float32, DType::float64, converted<widen_f16>, converted<narrow_to_half<10>>},
    {"bf16", 2, DType::float32, DType::float64, converted<widen_bf16>,
     converted<narrow_to_half<7>>},
    {"f32", 4, DType::float32, DType::float32, copied<4>, copied<4>},
    {"f64", 8, DType::float64, DType::float64, copied<8>, copied<8>},
    {"i32", 4, DType::int32, DType::int32, copied<4>, copied<4>},
    {"i64", 8, DType::int64, DType::int64, copied<8>, copied<8>},
    {"bool", 1, DType::boolean, DType::boolean, converted<as_flag>, copied<1>},
    integers<int8_t, int32_t>("i8"),
    integers<int16_t, int32_t>("i16"),
    integers<uint8_t, int32_t>("u8"),
    integers<uint16_t, int32_t>("u16"),
    integers<uint32_t, int64_t>("u32"),
    integers<uint64_t, int64_t>("u64"),
}};

}  // namespace

const StoredType& stored_type(const std::string& name) {
  for (const StoredType& type : kStoredTypes) {
    if (name == type.name) return type;
  }
  fail(ErrorKind::argument, {"There is no stored type \"", name, "\"."});
}

}  // namespace tnr::io
