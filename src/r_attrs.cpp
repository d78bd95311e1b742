#include "r_attrs.h"

#include "r_arrays.h"

namespace tnr::r {
namespace {

Attr attr_from_r(const AttrSpec& spec, SEXP value) {
  const char* name = spec.fallback.name;
  switch (spec.kind) {
    case AttrKind::integer:
      return {name, integer_from_r(value, name)};
    case AttrKind::axis:
      return {name, integer_from_r(value, name) - 1};
    case AttrKind::flag:
      return {name, Rcpp::as<bool>(value)};
    case AttrKind::dtype:
      return {name, dtype_named(string_from_r(value))};
    case AttrKind::number:
      if (!Rf_isNumeric(value) || Rf_xlength(value) != 1) {
        fail(ErrorKind::argument, {"`", name, "` must be one number."});
      }
      return {name, Rf_asReal(value)};
    case AttrKind::integers:
      return {name, dims_from_r(value, name)};
    case AttrKind::axes:
      return {name, dims_from_r(value, name, -1)};
    default:
      if (!Rf_isString(value) || Rf_xlength(value) != 1) {
        fail(ErrorKind::argument, {"`", name, "` must be one string."});
      }
      return {name, string_from_r(value)};
  }
}

SEXP attr_to_r(AttrKind kind, const Attr& attr) {
  switch (kind) {
    case AttrKind::integer:
      return Rf_ScalarReal(static_cast<double>(attr.integer));
    case AttrKind::axis:
      return dims_to_r({attr.integer}, 1);
    case AttrKind::flag:
      return Rcpp::wrap(attr.integer != 0);
    case AttrKind::dtype:
      return string_to_r(name_of(static_cast<DType>(attr.integer)));
    case AttrKind::number:
      return Rf_ScalarReal(attr.number);
    case AttrKind::integers:
      return dims_to_r(attr.integers);
    case AttrKind::axes:
      return dims_to_r(attr.integers, 1);
    default:
      return string_to_r(attr.text);
  }
}

}  // namespace

Attrs attrs_from_r(const Op& op, SEXP list) {
  Attrs attrs;
  for (R_xlen_t i = 0; i < list_length(list); ++i) {
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    const char* name = names != R_NilValue ? CHAR(STRING_ELT(names, i)) : "";
    const AttrSpec* spec = op.find_spec(name);
    if (spec == nullptr)
      fail(ErrorKind::argument, {"The operator `", op.name, "` has no setting `", name, "`."});
    attrs.push_back(attr_from_r(*spec, VECTOR_ELT(list, i)));
  }
  return attrs;
}

SEXP attrs_to_r(const Node& node) {
  const Call call{*node.op, node.inputs, node.attrs};
  Record record;
  for (const AttrSpec& spec : node.op->attrs) {
    record.add(spec.fallback.name, attr_to_r(spec.kind, call.attr(spec.fallback.name)));
  }
  return record.list();
}

}  // namespace tnr::r
