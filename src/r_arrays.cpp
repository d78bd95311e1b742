#include "r_arrays.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "device/devices.h"
#include "device/transfer.h"

namespace tnr::r {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Shape shape_of_array(SEXP array) {
  SEXP dim = Rf_getAttrib(array, R_DimSymbol);
  return dim == R_NilValue ? Shape{Rf_xlength(array)} : dims_from_r(dim, "dim");
}

// R's NA is one NaN among many, or the lowest integer.
bool is_missing(double value) { return std::isnan(value); }
bool is_missing(int32_t value) { return value == NA_INTEGER; }

template <class T>
Tensor with_plain_nan(const Tensor& array, DType dtype) {
  const T* begin = static_cast<const T*>(array.data());
  const T* end = begin + array.count();
  const T* missing = std::find_if(begin, end, [](T value) { return is_missing(value); });
  if (missing == end) return array;
  if (!is_float(dtype)) {
    fail(ErrorKind::data,
         {"Element ", missing - begin + 1, " is missing, which the type ", name_of(dtype),
          " cannot hold.\nReplace it, or use \"float32\", where NA becomes NaN."});
  }
  Tensor doubles = cpu_device().empty({DType::float64, array.shape()}, column_major(array.rank()));
  std::transform(begin, end, static_cast<double*>(doubles.data()),
                 [](T value) { return is_missing(value) ? kNaN : value; });
  return doubles;
}

}  // namespace

DType default_dtype(SEXP array) {
  switch (TYPEOF(array)) {
    case LGLSXP:
      return DType::boolean;
    case INTSXP:
      if (!Rf_isFactor(array)) return DType::int32;
      break;
    case REALSXP:
      if (!Rf_inherits(array, "integer64")) return DType::float32;
      break;
    default:
      break;
  }
  SEXP classes = Rf_getAttrib(array, R_ClassSymbol);
  const char* kind =
      classes != R_NilValue ? CHAR(STRING_ELT(classes, 0)) : Rf_type2char(TYPEOF(array));
  fail(ErrorKind::argument, {"Tensors work with numbers and logicals, not with ", kind,
                             " values.\nConvert them first, for instance with `as.numeric()`."});
}

Tensor borrow_array(SEXP array) {
  const Type type{is_float(default_dtype(array)) ? DType::float64 : DType::int32,
                  shape_of_array(array)};
  const void* data = nullptr;
  if (ALTREP(array)) {
    // Expanding a compact vector runs R code, which may fail.
    Rcpp::unwindProtect([&] {
      data = DATAPTR_RO(array);
      return R_NilValue;
    });
  } else {
    data = DATAPTR_RO(array);
  }
  return borrow(data, type, column_major(type.shape.size()));
}

Tensor tensor_from_array(SEXP array, DType dtype) {
  Tensor source = borrow_array(array);
  if (source.dtype() == DType::int32) {
    source = with_plain_nan<int32_t>(source, dtype);
  } else if (dtype != DType::float32) {  // narrowing already turns NA into a plain NaN
    source = with_plain_nan<double>(source, dtype);
  }
  Tensor tensor = cpu_device().empty({dtype, source.shape()}, column_major(source.rank()));
  cpu_device().copy(source, tensor);
  return tensor;
}

SEXPTYPE vector_type_for(DType dtype) {
  if (dtype == DType::boolean) return LGLSXP;
  return dtype == DType::int32 ? INTSXP : REALSXP;
}

void set_dim(SEXP vector, const Shape& shape) {
  if (shape.size() < 2) return;
  if (*std::max_element(shape.begin(), shape.end()) > INT32_MAX) {
    fail(ErrorKind::shape, {"R cannot hold an array of shape ", describe(shape),
                            ".\nOnly a plain vector can be longer than ", INT32_MAX, "."});
  }
  Rf_setAttrib(vector, R_DimSymbol, Rcpp::Shield<SEXP>(dims_to_r(shape)));
}

SEXP array_from_tensor(const Tensor& tensor) {
  const SEXPTYPE type = vector_type_for(tensor.dtype());
  const Rcpp::Shield<SEXP> array(allocate_vector(type, tensor.count()));
  set_dim(array, tensor.shape());
  assign(tensor, borrow(DATAPTR_RO(array),
                        {type == REALSXP ? DType::float64 : DType::int32, tensor.shape()},
                        column_major(tensor.rank())));
  return array;
}

SEXP logicals_from_tensor(const Tensor& tensor) {
  const Rcpp::Shield<SEXP> numbers(array_from_tensor(tensor));
  const Rcpp::Shield<SEXP> logicals(allocate_vector(LGLSXP, tensor.count()));
  set_dim(logicals, tensor.shape());
  std::transform(REAL(numbers), REAL(numbers) + tensor.count(), LOGICAL(logicals),
                 [](double x) { return is_missing(x) ? NA_LOGICAL : static_cast<int>(x); });
  return logicals;
}

SEXP dims_to_r(const Dims& dims, int64_t shift) {
  const auto is_large = [](int64_t value) {
    return value >= INT32_MAX + int64_t{1} && !counts_observations(value);
  };
  const bool large = std::any_of(dims.begin(), dims.end(), is_large);
  SEXP vector = Rf_allocVector(large ? REALSXP : INTSXP, dims.size());
  for (int i = 0; i < dims.size(); ++i) {
    const bool unknown = counts_observations(dims[i]);
    if (large) {
      REAL(vector)[i] = unknown ? NA_REAL : static_cast<double>(dims[i] + shift);
    } else {
      INTEGER(vector)[i] = unknown ? NA_INTEGER : static_cast<int>(dims[i] + shift);
    }
  }
  return vector;
}

Dims dims_from_r(SEXP vector, const char* name, int64_t shift) {
  constexpr double kLargestExact = 0x1p53;
  const bool is_double = TYPEOF(vector) == REALSXP;
  Dims dims;
  for (R_xlen_t i = 0; i < Rf_xlength(vector); ++i) {
    double value = is_double ? REAL_ELT(vector, i) : kNaN;
    if (TYPEOF(vector) == INTSXP && !is_missing(INTEGER_ELT(vector, i)))
      value = INTEGER_ELT(vector, i);
    if (value != std::trunc(value) || std::abs(value) > kLargestExact) {
      fail(ErrorKind::argument, {"`", name, "` must hold whole numbers."});
    }
    dims.push_back(static_cast<int64_t>(value) + shift);
  }
  return dims;
}

int64_t integer_from_r(SEXP number, const char* name) {
  if (Rf_xlength(number) != 1) fail(ErrorKind::argument, {"`", name, "` must be one number."});
  return dims_from_r(number, name)[0];
}

std::string string_from_r(SEXP text) {
  if (TYPEOF(text) != STRSXP || Rf_xlength(text) != 1)
    fail(ErrorKind::argument, {"One string was expected."});
  return Rf_translateCharUTF8(STRING_ELT(text, 0));
}

SEXP string_to_r(const std::string& text) {
  return Rf_ScalarString(Rf_mkCharCE(text.c_str(), CE_UTF8));
}

Device& device_from_r(SEXP name) { return device_named(string_from_r(name)); }

R_xlen_t list_length(SEXP list) {
  if (list != R_NilValue && TYPEOF(list) != VECSXP)
    fail(ErrorKind::argument, {"A list was expected."});
  return Rf_xlength(list);
}

SEXP element(SEXP list, const char* name) {
  SEXP names = list_length(list) > 0 ? Rf_getAttrib(list, R_NamesSymbol) : R_NilValue;
  for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
    if (std::strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
  }
  return R_NilValue;
}

Record& Record::add(const char* name, SEXP value) {
  const Rcpp::Shield<SEXP> shielded(value);
  fields_.emplace_back(name, value);
  return *this;
}

SEXP Record::list() const {
  const auto size = static_cast<R_xlen_t>(fields_.size());
  const Rcpp::Shield<SEXP> list(Rf_allocVector(VECSXP, size));
  const Rcpp::Shield<SEXP> names(Rf_allocVector(STRSXP, size));
  for (R_xlen_t i = 0; i < size; ++i) {
    SET_STRING_ELT(names, i, Rf_mkChar(fields_[i].first));
    SET_VECTOR_ELT(list, i, fields_[i].second);
  }
  Rf_setAttrib(list, R_NamesSymbol, names);
  return list;
}

}  // namespace tnr::r
