/* The back end in the file that TNR_TEST_BACKEND names, cut back to version 1.1. What lies past
 * the end of its table would crash a caller. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <tnr/backend.h>

static const tnr_backend* whole;

static const char* const* entry_points(const char* library) {
  return whole->entry_points(strcmp(library, "nccl") == 0 ? "" : library);
}

const tnr_backend* tnr_get_backend(uint16_t major, uint16_t minor) {
  static tnr_backend table;
  const size_t size = offsetof(tnr_backend, upload_staged) + sizeof table.upload_staged;
  void* library = dlopen(getenv("TNR_TEST_BACKEND"), RTLD_NOW);
  whole = ((tnr_get_backend_function)dlsym(library, TNR_BACKEND_SYMBOL))(major, minor);
  memset(&table, 0xff, sizeof table);
  memcpy(&table, whole, size);
  table.struct_size = size;
  table.minor = 1;
  table.entry_points = entry_points;
  return &table;
}
