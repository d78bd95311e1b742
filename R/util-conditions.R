# Raises an error of class tnr_error_<kind>. The pieces of `...` are pasted into what is wrong;
# `fix` says what to do. `fields` travel with the condition.
stop_tnr <- function(kind, ..., fix = NULL, fields = list()) {
  message <- paste(c(paste0(...), fix), collapse = "\n")
  class <- c(paste0("tnr_error_", kind), "tnr_error", "error", "condition")
  stop(structure(c(list(message = message, call = NULL), fields), class = class))
}

warn_tnr <- function(kind, ..., fix = NULL) {
  message <- paste(c(paste0(...), fix), collapse = "\n")
  class <- c(paste0("tnr_warning_", kind), "tnr_warning", "warning", "condition")
  warning(structure(list(message = message, call = NULL), class = class))
}

# The bindings call this once C++ has unwound. A bad index is a kind of bad shape. One that a kernel
# has met among its data comes with the `extent` of the axis.
raise_engine_error <- function(kind, message, extent = NULL) {
  is_read <- kind %in% c("no_numbers", "lost_gradient")
  kinds <- c(if (is_read) "argument", kind, if (kind == "index") "shape")
  fix <- if (is_read) advice_on_base_function(sys.nframe() - 1)
  stop_tnr(kinds, message, fix = fix, fields = if (!is.null(extent)) list(extent = extent))
}

# For a trial: the value of `code` without its warnings, or NULL if it fails.
try_quietly <- function(code) tryCatch(suppressWarnings(code), error = function(e) NULL)
