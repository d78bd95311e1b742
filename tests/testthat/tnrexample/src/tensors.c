/* Computing with tensors from C. Gradients and compilation see through it. */
#include "example.h"

/* The column sums of the matrix x, with a weight for each row. */
SEXP weighted_total(SEXP x, SEXP weights) {
  const tnr_type type = {.dtype = TNR_FLOAT64, .rank = 1, .shape = {XLENGTH(weights)}};
  const double* numbers = REAL(weights);
  const int64_t first_axis = 1;
  const tnr_attr axes = {
      .name = "axes", .kind = TNR_ATTR_INTEGERS, .count = 1, .integers = &first_axis};

  tnr_tensor *values = NULL, *factors = NULL, *product = NULL, *total = NULL;
  SEXP result = R_NilValue;
  tnr_message message;
  tnr_status status = tnr->tensor_from_r(x, &values, &message);
  if (status == TNR_OK) status = tnr->new_tensor(&type, numbers, NULL, &factors, &message);
  if (status == TNR_OK) {
    status = tnr->apply("multiply", (const tnr_tensor*[]){values, factors}, 2, NULL, 0, &product, 1,
                        &message);
  }
  if (status == TNR_OK) {
    status = tnr->apply("sum", (const tnr_tensor*[]){product}, 1, &axes, 1, &total, 1, &message);
  }
  if (status == TNR_OK) status = tnr->tensor_to_r(total, &result, &message);
  tnr->release_tensor(values);
  tnr->release_tensor(factors);
  tnr->release_tensor(product);
  tnr->release_tensor(total);
  tnr->raise_error(status, &message);
  return result;
}
