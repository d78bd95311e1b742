// Plain R data to the engine's types, and back.
#ifndef TNR_R_ARRAYS_H
#define TNR_R_ARRAYS_H

#include "r_boundary.h"

#include "device/device.h"

namespace tnr::r {

// A view of an R array's memory: float64, or int32 for integers and logicals.
Tensor borrow_array(SEXP array);
DType default_dtype(SEXP array);
// A copy on the CPU. NA becomes NaN in floats, and is an error in other types.
Tensor tensor_from_array(SEXP array, DType dtype);

SEXPTYPE vector_type_for(DType dtype);
void set_dim(SEXP vector, const Shape& shape);
SEXP array_from_tensor(const Tensor& tensor);
// From floats that are 0, 1 or NaN.
SEXP logicals_from_tensor(const Tensor& tensor);

// The number of observations is NA.
SEXP dims_to_r(const Dims& dims, int64_t shift = 0);
Dims dims_from_r(SEXP vector, const char* name, int64_t shift = 0);
int64_t integer_from_r(SEXP number, const char* name);
std::string string_from_r(SEXP text);
SEXP string_to_r(const std::string& text);
Device& device_from_r(SEXP name);

// NULL where the list has no such element.
SEXP element(SEXP list, const char* name);
R_xlen_t list_length(SEXP list);

// Collects the elements of a named list, protecting each as it comes.
class Record {
 public:
  Record& add(const char* name, SEXP value);
  SEXP list() const;

 private:
  std::vector<std::pair<const char*, Rcpp::RObject>> fields_;
};

}  // namespace tnr::r

#endif
