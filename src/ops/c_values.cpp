#include "ops/c_values.h"

#include <algorithm>
#include <cstring>

namespace tnr {
namespace {

Dims dims_from_c(const int64_t* values, int32_t count, const char* name, int64_t first = 0) {
  if (count < 0 || count > TNR_MAX_RANK) {
    fail(ErrorKind::argument,
         {"`", name, "` has ", count, " numbers.\nIt can have up to ", TNR_MAX_RANK, "."});
  }
  Dims dims;
  for (int32_t i = 0; i < count; ++i) {
    dims.push_back(std::max(not_null(values, name)[i], -INT64_MAX) - first);
  }
  return dims;
}

tnr_attr_kind c_kind_of(AttrKind kind) {
  switch (kind) {
    case AttrKind::number:
      return TNR_ATTR_NUMBER;
    case AttrKind::integers:
    case AttrKind::axes:
      return TNR_ATTR_INTEGERS;
    case AttrKind::dtype:
    case AttrKind::text:
      return TNR_ATTR_TEXT;
    default:
      return TNR_ATTR_INTEGER;
  }
}

const AttrSpec& spec_for(const Op& op, const tnr_attr& attr) {
  const AttrSpec* spec = op.find_spec(not_null(attr.name, "tnr_attr.name"));
  if (spec == nullptr) {
    fail(ErrorKind::argument, {"The operator `", op.name, "` has no setting `", attr.name, "`."});
  }
  if (attr.kind != c_kind_of(spec->kind)) {
    constexpr std::array kNames{"INTEGER", "NUMBER", "INTEGERS", "TEXT"};
    fail(ErrorKind::argument,
         {"The setting `", attr.name, "` of `", op.name, "` must be of the kind TNR_ATTR_",
          kNames.at(c_kind_of(spec->kind)), "."});
  }
  return *spec;
}

}  // namespace

void refuse_null(const char* name) {
  fail(ErrorKind::argument, {"tnr's C interface was given NULL for `", name, "`."});
}

void copy_sized(void* to, size_t room, const void* from, size_t least, const char* name) {
  uint32_t size = 0;
  std::memcpy(&size, from, sizeof size);
  if (size < least) {
    fail(ErrorKind::argument,
         {"The `struct_size` of a ", name, " is ", size, ".\nSet it to sizeof(", name, ")."});
  }
  const auto* bytes = static_cast<const unsigned char*>(from);
  if (size > room && std::any_of(bytes + room, bytes + size, [](auto byte) { return byte != 0; })) {
    fail(ErrorKind::argument, {"A ", name, " uses fields that version ", TNR_API_VERSION,
                               " of tnr's C interface lacks.\nUpdate tnr."});
  }
  std::memcpy(to, from, std::min<size_t>(size, room));
}

DType dtype_from_c(int32_t dtype) {
  if (dtype < TNR_BOOL || dtype > TNR_FLOAT64) {
    fail(ErrorKind::argument, {dtype, " is not a tnr_dtype."});
  }
  return static_cast<DType>(dtype);
}

Type type_from_c(const tnr_type& type) {
  const Shape shape = dims_from_c(type.shape, type.rank, "shape");
  if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 0; })) {
    fail(ErrorKind::shape, {"A tensor cannot have the shape ", describe(shape), "."});
  }
  return {dtype_from_c(type.dtype), shape};
}

tnr_type type_to_c(const Type& type) {
  tnr_type result{static_cast<int32_t>(type.dtype), type.shape.size(), {}};
  std::copy(type.shape.begin(), type.shape.end(), result.shape);
  return result;
}

Attr attr_from_c(const Op& op, const tnr_attr& attr) {
  const AttrSpec& spec = spec_for(op, attr);
  const char* name = spec.fallback.name;
  switch (spec.kind) {
    case AttrKind::integer:
      return {name, attr.integer};
    case AttrKind::axis:
      return {name, dims_from_c(&attr.integer, 1, name, 1)[0]};
    case AttrKind::flag:
      return {name, attr.integer != 0};
    case AttrKind::dtype:
      return {name, dtype_named(not_null(attr.text, name))};
    case AttrKind::number:
      return {name, attr.number};
    case AttrKind::integers:
      return {name, dims_from_c(attr.integers, attr.count, name)};
    case AttrKind::axes:
      return {name, dims_from_c(attr.integers, attr.count, name, 1)};
    default:
      return {name, std::string(not_null(attr.text, name))};
  }
}

std::vector<tnr_attr> attrs_to_c(const Call& call) {
  std::vector<tnr_attr> attrs;
  for (const AttrSpec& spec : call.op.attrs) {
    const Attr& attr = call.attr(spec.fallback.name);
    attrs.push_back({spec.fallback.name, c_kind_of(spec.kind), attr.integers.size(), attr.integer,
                     attr.number, attr.integers.begin(), attr.text.c_str()});
  }
  return attrs;
}

}  // namespace tnr
