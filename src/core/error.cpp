#include "core/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <utility>

namespace tnr {
namespace {

std::string format_number(const char* format, double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Inf" : "-Inf";
  std::array<char, 64> buffer{};
  std::snprintf(buffer.data(), buffer.size(), format, number);
  std::replace(buffer.begin(), buffer.end(), ',', '.');
  return buffer.data();
}

}  // namespace

const char* name_of(ErrorKind kind) {
  constexpr std::array names{"argument", "shape",      "index",        "data",
                             "device",   "memory",     "format",       "io",
                             "internal", "no_numbers", "lost_gradient"};
  return names.at(static_cast<size_t>(kind));
}

Text::Text(const char* text) : text_(text) {}
Text::Text(std::string text) : text_(std::move(text)) {}
Text::Text(double number) : text_(format_number("%.15g", number)) {}
Text::~Text() = default;
std::string Text::whole(int64_t number) { return std::to_string(number); }

std::string join(std::initializer_list<Text> pieces) {
  std::string text;
  for (const Text& piece : pieces) text += piece.str();
  return text;
}

void fail(ErrorKind kind, std::initializer_list<Text> pieces) { throw Error(kind, join(pieces)); }

std::string describe_bytes(double bytes) {
  constexpr std::array units{" bytes", " kB", " MB", " GB", " TB", " PB", " EB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return format_number("%.3g", bytes) + units.at(unit);
}

}  // namespace tnr
