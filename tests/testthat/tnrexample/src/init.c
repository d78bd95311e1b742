#include "example.h"

#include <R_ext/Rdynload.h>

const tnr_api* tnr;

#define ROUTINE(name, arity) \
  { #name, (DL_FUNC)(void (*)(void))name, arity }

static const R_CallMethodDef routines[] = {
    ROUTINE(register_operators, 0), ROUTINE(unregister_operators, 0),
    ROUTINE(clamp_hook, 1),         ROUTINE(weighted_total, 2),
    ROUTINE(register_variant, 2),   ROUTINE(misuse, 2),
    ROUTINE(round_trip, 1),         ROUTINE(spy_hook, 2),
    ROUTINE(release_count, 0),      ROUTINE(table_facts, 0),
    ROUTINE(ask_for_version, 2),    {NULL, NULL, 0}};

void R_init_tnrexample(DllInfo* library) {
  tnr = TNR_IMPORT_API();
  R_registerRoutines(library, NULL, routines, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
}
