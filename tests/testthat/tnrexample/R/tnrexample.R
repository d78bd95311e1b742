# useDynLib() defines the names that start with C_.
# nolint start: object_usage_linter.
.onLoad <- function(libname, pkgname) .Call(C_register_operators)

.onUnload <- function(libpath) {
  .Call(C_unregister_operators)
  library.dynam.unload("tnrexample", libpath)
}

layer_swish <- function(x, beta = 1) tnr_op("tnrexample::swish", x, beta = beta)

layer_softclip <- function(x, limit = 1) tnr_op("tnrexample::softclip", x, limit = limit)

clamp_hook <- function(limit) .Call(C_clamp_hook, as.double(limit))

weighted_total <- function(x, weights) .Call(C_weighted_total, x, as.double(weights))
# nolint end
