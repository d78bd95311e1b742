/* A hook that keeps each element of the gradients between -limit and limit. */
#include <math.h>
#include <stdio.h>

#include "example.h"

static tnr_status clamp_bucket(void* closure, const tnr_buffer* bucket, tnr_message* message) {
  const float limit = *(const float*)closure;
  float* gradients = bucket->data;
  if (bucket->dtype != TNR_FLOAT32) {
    snprintf(message->text, sizeof message->text, "clamp_hook() needs float32 weights.");
    return TNR_ERROR_ARGUMENT;
  }
  for (int64_t i = 0; i < bucket->count; ++i) {
    if (fabsf(gradients[i]) > limit) gradients[i] = copysignf(limit, gradients[i]);
  }
  return TNR_OK;
}

static void release_limit(void* closure) { R_Free(closure); }

SEXP clamp_hook(SEXP limit) {
  const float value = (float)asReal(limit);
  float* kept = R_Calloc(1, float);
  *kept = value;
  const tnr_hook hook = {
      .struct_size = sizeof hook, .closure = kept, .ready = clamp_bucket, .release = release_limit};
  SEXP object = R_NilValue;
  tnr_message message;
  const tnr_status status = tnr->new_hook(&hook, &object, &message);
  if (status != TNR_OK) release_limit(kept);
  tnr->raise_error(status, &message);
  return object;
}
