#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <R.h>
#include <Rinternals.h>
#include <tnr/api.h>

extern const tnr_api* tnr;

SEXP register_operators(void);
SEXP unregister_operators(void);
SEXP clamp_hook(SEXP limit);
SEXP weighted_total(SEXP x, SEXP weights);

/* For tnr's tests alone. */
SEXP register_variant(SEXP name, SEXP variant);
SEXP misuse(SEXP what, SEXP x);
SEXP round_trip(SEXP x);
SEXP spy_hook(SEXP seen, SEXP failing_step);
SEXP release_count(void);
SEXP table_facts(void);
SEXP ask_for_version(SEXP version, SEXP raises);

#endif
