#ifndef TNR_OPS_ATTRS_H
#define TNR_OPS_ATTRS_H

#include <string>
#include <type_traits>
#include <vector>

#include "core/dtype.h"
#include "core/shape.h"

namespace tnr {

// Axes are integers that R counts from 1.
enum class AttrKind { integer, axis, flag, dtype, number, integers, axes, text };

// A named setting of an operator. The name is a literal, or the operator's own copy of one.
struct Attr {
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Attr(const char* name, Integer value) : name(name), integer(static_cast<int64_t>(value)) {}
  Attr(const char* name, DType value) : name(name), integer(static_cast<int64_t>(value)) {}
  Attr(const char* name, double value) : name(name), number(value) {}
  Attr(const char* name, const Dims& value) : name(name), integers(value) {}
  Attr(const char* name, std::string value) : name(name), text(std::move(value)) {}

  const char* name;
  int64_t integer = 0;
  double number = 0;
  Dims integers;
  std::string text;
};

using Attrs = std::vector<Attr>;

// What an operator declares about one of its attributes.
struct AttrSpec {
  AttrKind kind;
  Attr fallback;
  bool required;
};

const Attr* find_attr(const Attrs& attrs, const char* name);
// A copy in which `attr` is added or replaced.
Attrs with(const Attrs& attrs, const Attr& attr);

}  // namespace tnr

#endif
