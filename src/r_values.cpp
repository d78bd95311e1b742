#include "r_values.h"

#include <R_ext/Altrep.h>
#include <Rversion.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "device/devices.h"
#include "device/transfer.h"
#include "ops/apply.h"
#include "r_arrays.h"
#include "r_packed.h"
#include "r_storage.h"

namespace tnr::r {
namespace {

// R hands these out once, when the library is loaded.
struct Classes {
  R_altrep_class_t doubles, integers, logicals;
  SEXP tensor, symbol;  // the class attributes
  SEXP dtype_symbol, device_symbol, copy_tag;
  std::array<SEXP, TNR_FLOAT64 + 1> dtype_names;
} classes;

// An ALTREP vector's first slot points to the value, or has it packed. The second holds its numbers
// as a plain vector, once a function that knows nothing of tensors has asked for them.
bool is_packed(SEXP vector) { return TYPEOF(R_altrep_data1(vector)) == RAWSXP; }

const Value& pointed_value(SEXP vector) {
  return *static_cast<const Value*>(R_ExternalPtrAddr(R_altrep_data1(vector)));
}

Value held_value(SEXP vector) {
  return is_packed(vector) ? Value(unpack(R_altrep_data1(vector))) : pointed_value(vector);
}

Type held_type(SEXP vector) {
  return is_packed(vector) ? packed_type(R_altrep_data1(vector)) : pointed_value(vector).type();
}

bool holds_symbol(SEXP vector) {
  return !is_packed(vector) && pointed_value(vector).node().in_network;
}

bool is_copy(SEXP vector) {
  return !is_packed(vector) && R_ExternalPtrTag(R_altrep_data1(vector)) == classes.copy_tag;
}

bool is_engine_vector(SEXP object) {
  return ALTREP(object) && (R_altrep_inherits(object, classes.doubles) ||
                            R_altrep_inherits(object, classes.integers) ||
                            R_altrep_inherits(object, classes.logicals));
}

bool has_dim(SEXP vector, const Shape& shape) {
  SEXP dim = Rf_getAttrib(vector, R_DimSymbol);
  if (dim == R_NilValue) return shape.size() < 2;
  return Rf_xlength(dim) == shape.size() && std::equal(shape.begin(), shape.end(), INTEGER(dim));
}

// In place of copying a long vector, R puts it in the first slot of an ALTREP wrapper.
SEXP without_wrappers(SEXP object) {
  while (ALTREP(object) && TYPEOF(R_altrep_data1(object)) == TYPEOF(object))
    object = R_altrep_data1(object);
  return object;
}

// The vector whose value `object` stands for, or null. R may change a copy or a wrapper in place,
// so once it has reached a copy's numbers, or changed the class, it is a mere array.
SEXP find_holder(SEXP object) {
  SEXP vector = without_wrappers(object);
  if (!is_engine_vector(vector)) return nullptr;
  if (vector == object && !is_copy(vector)) return vector;
  if (is_copy(vector) && R_altrep_data2(vector) != R_NilValue) return nullptr;
  return Rf_inherits(object, "tnr_tensor") ? vector : nullptr;
}

// drop() and `attr<-` change the `dim` of a copy without dispatching, which amounts to a reshape.
Value with_dim_of(SEXP object, const Value& value) {
  if (value.node().in_network || has_dim(object, value.shape())) return value;
  SEXP dim = Rf_getAttrib(object, R_DimSymbol);
  const Shape shape = dim == R_NilValue ? Shape{value.shape().count()} : dims_from_r(dim, "dim");
  return apply_op("reshape_columns", {value}, {{"shape", shape}});
}

void finalize_value(SEXP pointer) { delete static_cast<Value*>(R_ExternalPtrAddr(pointer)); }

SEXP vector_around(SEXP slot, DType dtype) {
  const Rcpp::Shield<SEXP> shielded(slot);
  const SEXPTYPE type = vector_type_for(dtype);
  const R_altrep_class_t& kind = type == REALSXP  ? classes.doubles
                                 : type == INTSXP ? classes.integers
                                                  : classes.logicals;
  return R_new_altrep(kind, slot, R_NilValue);
}

SEXP bare_vector(const Value& value, SEXP tag = R_NilValue) {
  const Rcpp::Shield<SEXP> pointer(R_MakeExternalPtr(nullptr, tag, R_NilValue));
  R_RegisterCFinalizerEx(pointer, finalize_value, FALSE);
  R_SetExternalPtrAddr(pointer, new Value(value));
  return vector_around(pointer, value.dtype());
}

// Base functions that do not dispatch see a symbol as one NA, which spreads to their results.
// Were it empty, `max(0, x)` would be a plausible constant.
R_xlen_t length_method(SEXP vector) {
  return holds_symbol(vector) ? 1 : held_type(vector).shape.count();
}

SEXP plain_numbers(const Value& value) {
  if (value.node().in_network) {
    return Rf_xlengthgets(Rcpp::Shield<SEXP>(Rf_allocVector(vector_type_for(value.dtype()), 0)), 1);
  }
  return array_from_tensor(numbers_of(value));
}

// Null unless the value is tracked and its reader has no gradient to lose. The numbers stay out of
// the second slot, where every later reader would find them.
SEXP numbers_to_peek(SEXP vector) {
  if (is_packed(vector) || !pointed_value(vector).tracked()) return R_NilValue;
  // An error in R may jump from here, so nothing has a destructor.
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("tnr"))));
  SEXP call = PROTECT(Rf_lang1(Rf_install("is_read_by_step_function")));
  const bool is_allowed = Rf_asLogical(Rf_eval(call, package)) == TRUE;
  UNPROTECT(3);
  if (!is_allowed) return R_NilValue;
  SEXP pointer = R_altrep_data1(vector);
  if (R_ExternalPtrProtected(pointer) == R_NilValue) {
    const auto read = [&] {
      return plain_numbers(apply_op("stop_gradient", {held_value(vector)}));
    };
    R_SetExternalPtrProtected(pointer, guarded(read));
  }
  return R_ExternalPtrProtected(pointer);
}

void* data_method(SEXP vector, Rboolean /*writable*/) {
  if (R_altrep_data2(vector) == R_NilValue) {
    SEXP peeked = numbers_to_peek(vector);
    if (peeked != R_NilValue) return const_cast<void*>(DATAPTR_RO(peeked));
    R_set_altrep_data2(vector, guarded([&] { return plain_numbers(held_value(vector)); }));
  }
  return const_cast<void*>(DATAPTR_RO(R_altrep_data2(vector)));
}

const void* data_if_present_method(SEXP vector) {
  return R_altrep_data2(vector) == R_NilValue ? nullptr : DATAPTR_RO(R_altrep_data2(vector));
}

// R copies `x` before it dispatches `x[i] <- y` or `dim(x) <- y`, so a copy must share the value,
// with its gradient and its device.
SEXP duplicate_method(SEXP vector, Rboolean /*deep*/) {
  if (find_holder(vector) == nullptr) return nullptr;
  SEXP tag = holds_symbol(vector) ? R_NilValue : classes.copy_tag;
  return guarded([&] { return bare_vector(held_value(vector), tag); });
}

// Without this, .Internal(inspect()) would read the numbers, of which there may be none.
Rboolean inspect_method(SEXP vector, int /*indent*/, int /*depth*/, int /*width*/,
                        void (* /*inspect_part*/)(SEXP, int, int, int)) {
  const char* kind = holds_symbol(vector) ? "symbol" : "tensor";
  Rprintf(" tnr %s %s\n", name_of(held_type(vector).dtype), kind);
  return TRUE;
}

SEXP serialize_method(SEXP vector) {
  if (find_holder(vector) == nullptr) return nullptr;
  return guarded([&] { return value_to_stored_form(unwrap_value(vector)); });
}

SEXP unserialize_method(SEXP /*kind*/, SEXP state) {
  collect_if_grown();
  SEXP vector = guarded([&] { return bare_vector(value_from_stored_form(state)); });
  MARK_NOT_MUTABLE(vector);
  return vector;
}

SEXP preserved_strings(std::initializer_list<const char*> strings) {
  const Rcpp::CharacterVector vector(strings.begin(), strings.end());
  R_PreserveObject(vector);
  MARK_NOT_MUTABLE(vector);
  return vector;
}

// R copies a tensor's attributes to results such as pnorm(x), which may not fit the type named.
DType described_dtype(SEXP array, DType named) {
  const R_xlen_t count = Rf_xlength(array);
  if (TYPEOF(array) == REALSXP) {
    if (is_float(named)) return named;
    const auto* numbers = static_cast<const double*>(borrow_array(array).data());
    const auto is_int64 = [](double x) { return x == std::trunc(x) && std::abs(x) < 0x1p63; };
    const bool fits = named == DType::int64 && std::all_of(numbers, numbers + count, is_int64);
    return fits ? named : DType::float64;
  }
  const auto* numbers = static_cast<const int*>(borrow_array(array).data());
  const bool has_na = std::find(numbers, numbers + count, NA_INTEGER) != numbers + count;
  return has_na ? DType::float64 : default_dtype(array);
}

// A tensor that R has changed, or saved in a format without ALTREP, is an array with attributes.
Value value_from_attributes(SEXP object) {
  if (Rf_inherits(object, "tnr_symbol")) {
    fail(ErrorKind::format,
         {"This network has lost its layers: it went through a function that knows nothing of "
          "networks, or was saved with `version = 2`.\n",
          "Build it with arithmetic and the `tnr_` functions, and save it with the default "
          "version."});
  }
  SEXP dtype = Rf_getAttrib(object, classes.dtype_symbol);
  SEXP device = Rf_getAttrib(object, classes.device_symbol);
  const bool described = is_value(object) && dtype != R_NilValue;
  if (described && !Rf_isNumeric(object)) {
    fail(ErrorKind::argument,
         {"Tensors work with numbers and logicals, but a function has turned this one into ",
          Rf_type2char(TYPEOF(object)),
          " values.\nConvert them first, for instance with `Re()` "
          "or `as.numeric()`."});
  }
  const Tensor tensor = tensor_from_array(
      object, described ? described_dtype(object, dtype_named(string_from_r(dtype)))
                        : default_dtype(object));
  return Value(described && device != R_NilValue ? to_device(tensor, restored_device(device))
                                                 : tensor);
}

SEXP with_attributes(SEXP bare, const Value& value) {
  const bool is_symbol = value.node().in_network;
  const Rcpp::Shield<SEXP> vector(bare);
  if (!is_symbol) {
    set_dim(vector, value.shape());
    Rf_setAttrib(vector, classes.dtype_symbol,
                 classes.dtype_names.at(static_cast<size_t>(value.dtype())));
    if (value.has_data() && &device_of(value.tensor()) != &cpu_device()) {
      Rf_setAttrib(vector, classes.device_symbol,
                   Rcpp::Shield<SEXP>(string_to_r(device_of(value.tensor()).name())));
    }
  }
  Rf_setAttrib(vector, R_ClassSymbol, is_symbol ? classes.symbol : classes.tensor);
  // R 4.2 dispatches %*% on S4 objects alone. Later versions are spared the mark, since an S4
  // object cannot be passed a missing index once any package has an S4 method for `[`.
  SEXP object = R_VERSION < R_Version(4, 3, 0) ? Rf_asS4(vector, TRUE, 0) : SEXP(vector);
  MARK_NOT_MUTABLE(object);
  return object;
}

}  // namespace

void register_value_classes(DllInfo* library) {
  // Saved tensors name these classes.
  classes.doubles = R_make_altreal_class("tnr_doubles", "tnr", library);
  classes.integers = R_make_altinteger_class("tnr_integers", "tnr", library);
  classes.logicals = R_make_altlogical_class("tnr_logicals", "tnr", library);
  for (const R_altrep_class_t& kind : {classes.doubles, classes.integers, classes.logicals}) {
    R_set_altrep_Length_method(kind, length_method);
    R_set_altrep_Duplicate_method(kind, duplicate_method);
    R_set_altrep_Inspect_method(kind, inspect_method);
    R_set_altrep_Serialized_state_method(kind, serialize_method);
    R_set_altrep_Unserialize_method(kind, unserialize_method);
    R_set_altvec_Dataptr_method(kind, data_method);
    R_set_altvec_Dataptr_or_null_method(kind, data_if_present_method);
  }
  classes.tensor = preserved_strings({"tnr_tensor", "tnr_value"});
  classes.symbol = preserved_strings({"tnr_symbol", "tnr_value"});
  classes.dtype_symbol = Rf_install("dtype");
  classes.device_symbol = Rf_install("device");
  classes.copy_tag = Rf_install("copy");
  for (size_t i = 0; i < classes.dtype_names.size(); ++i) {
    classes.dtype_names.at(i) = preserved_strings({name_of(static_cast<DType>(i))});
  }
}

bool is_value(SEXP object) {
  return find_holder(object) != nullptr || Rf_inherits(object, "tnr_value");
}

SEXP wrap_value(const Value& value) {
  // This refuses a length beyond R's.
  if (!value.node().in_network) static_cast<void>(bytes_of(value.type()));
  return with_attributes(bare_vector(value), value);
}

SEXP wrap_passing_value(const Value& value) {
  if (!is_worth_packing(value)) return wrap_value(value);
  return with_attributes(vector_around(pack(value.tensor()), value.dtype()), value);
}

SEXP wrap_values(const Values& values) {
  const Rcpp::Shield<SEXP> list(Rf_allocVector(VECSXP, static_cast<R_xlen_t>(values.size())));
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) SET_VECTOR_ELT(list, i, wrap_value(values[i]));
  return list;
}

Value unwrap_value(SEXP object) {
  SEXP vector = find_holder(object);
  if (vector == nullptr) return value_from_attributes(object);
  if (vector == object && !is_copy(vector)) return held_value(vector);
  return with_dim_of(object, held_value(vector));
}

Values unwrap_values(SEXP list) {
  Values values;
  for (R_xlen_t i = 0; i < list_length(list); ++i)
    values.push_back(unwrap_value(VECTOR_ELT(list, i)));
  return values;
}

const Value& untracked(const Value& value) {
  if (!value.tracked()) return value;
  fail(ErrorKind::lost_gradient,
       {"A tensor was read as plain numbers inside `tnr_grad()`, which would lose its gradient.\n",
        "Write that step with tensor operations, or make it a constant with "
        "`tnr_stop_gradient(x)`."});
}

Tensor numbers_of(const Value& value) {
  if (untracked(value).has_data()) return value.tensor();
  if (value.node().in_network) {
    fail(ErrorKind::no_numbers,
         {"A network has no numbers of its own.\nRun it with `tnr_call()`, or "
          "fit it with `tnr_fit()`."});
  }
  fail(ErrorKind::no_numbers,
       {"A tensor has no numbers yet while `tnr_compile()` or a trainer traces a function.\n",
        "Use `tnr_where()` in place of `if`, or pass a number as a constant with `I()`."});
}

Tensors unwrap_tensors(SEXP list) {
  Tensors tensors;
  for (const Value& value : unwrap_values(list)) tensors.push_back(numbers_of(value));
  return tensors;
}

}  // namespace tnr::r
