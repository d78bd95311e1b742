/* For tnr's tests: the table's other entries, used well and badly. */
#include <stdio.h>
#include <string.h>

#include "example.h"

#include <R_ext/Rdynload.h>

/* The table's version, its number of entries, and how many of them are NULL. */
SEXP table_facts(void) {
  const size_t first = offsetof(tnr_api, raise_error);
  const size_t count = (tnr->struct_size - first) / sizeof(DL_FUNC);
  SEXP facts = allocVector(INTSXP, 3);
  INTEGER(facts)[0] = (int)tnr->version;
  INTEGER(facts)[1] = (int)count;
  INTEGER(facts)[2] = 0;
  for (size_t i = 0; i < count; ++i) {
    DL_FUNC entry;
    memcpy(&entry, (const char*)tnr + first + i * sizeof entry, sizeof entry);
    INTEGER(facts)[2] += entry == NULL;
  }
  return facts;
}

SEXP ask_for_version(SEXP version, SEXP raises) {
#undef TNR_API_VERSION
#define TNR_API_VERSION ((uint32_t)asInteger(version))
  if (asLogical(raises)) return ScalarLogical(TNR_IMPORT_API() == tnr);
  tnr_message message;
  const tnr_get_api_function get =
      (tnr_get_api_function)(void (*)(void))R_GetCCallable("tnr", "tnr_get_api");
  return get(TNR_API_VERSION, &message) == tnr ? ScalarLogical(1) : mkString(message.text);
}

/* A copy of x, by way of its type, its device and its numbers in host memory. */
SEXP round_trip(SEXP x) {
  void* numbers = R_alloc((size_t)XLENGTH(x) + 1, sizeof(double));
  tnr_tensor *given = NULL, *copy = NULL;
  tnr_message message;
  tnr->raise_error(tnr->tensor_from_r(x, &given, &message), &message);
  tnr_type type;
  tnr->tensor_type(given, &type);
  SEXP result = R_NilValue;
  tnr_status status = tnr->read_tensor(given, type.dtype, numbers, XLENGTH(x), &message);
  if (status == TNR_OK)
    status = tnr->new_tensor(&type, numbers, tnr->tensor_device(given), &copy, &message);
  if (status == TNR_OK) status = tnr->tensor_to_r(copy, &result, &message);
  tnr->release_tensor(given);
  tnr->release_tensor(copy);
  tnr->raise_error(status, &message);
  return result;
}

static tnr_status attempt(const char* what, const tnr_tensor* x, tnr_message* message) {
#define WHEN(name) \
  if (strcmp(what, name) == 0) return
  tnr_tensor* made[2];
  const tnr_attr whole_slope = {.name = "slope", .kind = TNR_ATTR_INTEGER};
  const tnr_attr axis = {.name = "axis", .kind = TNR_ATTR_INTEGER, .integer = 0};
  double room[1];
  tnr_peer_info info;
  SEXP object;
  WHEN("no type") tnr->new_tensor(NULL, NULL, NULL, made, message);
  WHEN("dtype") tnr->new_tensor(&(tnr_type){.dtype = 99}, NULL, NULL, made, message);
  WHEN("rank") tnr->new_tensor(&(tnr_type){.rank = 13}, NULL, NULL, made, message);
  WHEN("extent") tnr->new_tensor(&(tnr_type){.rank = 1, .shape = {-1}}, NULL, NULL, made, message);
  WHEN("size")
  tnr->new_tensor(&(tnr_type){.rank = 2, .shape = {INT64_MAX, 4}}, NULL, NULL, made, message);
  WHEN("device") tnr->new_tensor(&(tnr_type){0}, NULL, "abacus", made, message);
  WHEN("room") tnr->read_tensor(x, TNR_FLOAT64, room, 1, message);
  WHEN("operator") tnr->apply("nothing", &x, 1, NULL, 0, made, 1, message);
  WHEN("no input") tnr->apply("exp", (const tnr_tensor*[]){NULL}, 1, NULL, 0, made, 1, message);
  WHEN("inputs") tnr->apply("add", &x, 1, NULL, 0, made, 1, message);
  WHEN("outputs") tnr->apply("exp", &x, 1, NULL, 0, made, 2, message);
  WHEN("attribute") tnr->apply("exp", &x, 1, &whole_slope, 1, made, 1, message);
  WHEN("kind") tnr->apply("leaky_relu", &x, 1, &whole_slope, 1, made, 1, message);
  WHEN("axis") tnr->apply("cumsum", &x, 1, &axis, 1, made, 1, message);
  WHEN("hook") tnr->new_hook(&(tnr_hook){0}, &object, message);
  WHEN("group") tnr->group_check("cpu", &info, message);
  tnr_type type;
  tnr->tensor_type(x, &type);
  WHEN("observations") tnr->new_tensor(&type, NULL, NULL, made, message);
  return TNR_OK;
}

SEXP misuse(SEXP what, SEXP x) {
  const char* name = CHAR(asChar(what));
  tnr_tensor* tensor = NULL;
  tnr_message message;
  tnr->raise_error(tnr->tensor_from_r(x, &tensor, &message), &message);
  const tnr_status status = attempt(name, tensor, &message);
  tnr->release_tensor(tensor);
  tnr->raise_error(status, &message);
  return R_NilValue;
}

typedef struct spy {
  SEXP seen; /* an environment, which the test keeps alive */
  int steps;
  int failing_step;
} spy;

/* Keeps each weight's latest gradient under its name. Only a test may risk an R error here. */
static tnr_status note_bucket(void* closure, const tnr_buffer* bucket, tnr_message* message) {
  for (const tnr_part* part = bucket->parts; part < bucket->parts + bucket->part_count; ++part) {
    SEXP gradient = PROTECT(allocVector(REALSXP, part->count));
    for (int64_t i = 0; i < part->count; ++i) {
      int64_t place = part->offset, rest = i;
      for (int axis = 0; axis < part->rank; rest /= part->shape[axis++]) {
        place += rest % part->shape[axis] * part->strides[axis];
      }
      REAL(gradient)[i] = ((const float*)bucket->data)[place];
    }
    defineVar(install(part->name), gradient, ((spy*)closure)->seen);
    UNPROTECT(1);
  }
  (void)message;
  return TNR_OK;
}

static tnr_status count_step(void* closure, tnr_message* message) {
  spy* self = closure;
  snprintf(message->text, sizeof message->text, "The spy left at step %d.", ++self->steps);
  return self->steps == self->failing_step ? TNR_ERROR_IO : TNR_OK;
}

static void release_spy(void* closure) { R_Free(closure); }

SEXP spy_hook(SEXP seen, SEXP failing_step) {
  spy* self = R_Calloc(1, spy);
  *self = (spy){seen, 0, asInteger(failing_step)};
  const tnr_hook hook = {.struct_size = sizeof hook,
                         .closure = self,
                         .ready = note_bucket,
                         .finish = count_step,
                         .release = release_spy};
  SEXP object = R_NilValue;
  tnr_message message;
  tnr->raise_error(tnr->new_hook(&hook, &object, &message), &message);
  return object;
}
