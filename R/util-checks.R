# Checks of arguments. Each returns the value, ready to use.

stop_argument <- function(name, wanted, x, fix = NULL) {
  stop_tnr("argument", "`", name, "` must be ", wanted, ", not ", describe_value(x), ".", fix = fix)
}

is_whole <- function(x) is.numeric(x) && !is.object(x) && all(is.finite(x) & x == trunc(x))

check_count <- function(x, name, least = 1) {
  if (length(x) != 1 || !is_whole(x) || x < least || x > .Machine$integer.max) {
    stop_argument(name, paste("a whole number from", least), x)
  }
  as.integer(x)
}

# `open` says which ends are left out of the range.
check_number <- function(x, name, least = -Inf, most = Inf, open = c(FALSE, FALSE)) {
  usable <- is.numeric(x) && length(x) == 1 && is.finite(x)
  if (!usable || x < least || x > most || any(open & x == c(least, most))) {
    bounds <- paste(ifelse(open, c("above", "below"), c("from", "up to")), c(least, most))
    bounds <- enumerate(bounds[is.finite(c(least, most))])
    stop_argument(name, trimws(paste("a number", bounds)), x)
  }
  as.double(unclass(x)[1]) # inside tnr_grad(), as.double() alone would give a tensor
}

check_flag <- function(x, name) {
  if (!isTRUE(x) && !isFALSE(x)) stop_argument(name, "TRUE or FALSE", x)
  isTRUE(x)
}

# Progress would only clutter a knitted document.
check_verbose <- function(x) check_flag(x, "verbose") && !isTRUE(getOption("knitr.in.progress"))

check_choice <- function(x, name, choices) {
  if (!is.character(x) || length(x) != 1 || !x %in% choices) {
    stop_argument(name, enumerate(encodeString(choices, quote = "\""), "or"), x)
  }
  x
}

check_positive <- function(x, name) check_number(x, name, least = 0, open = c(TRUE, FALSE))

# Refuses whatever is in `...`, and suggests the nearest of the `known` argument names.
check_no_dots <- function(caller, known, ...) {
  if (...length() == 0) {
    return(invisible())
  }
  name <- c(...names(), "")[1]
  fix <- paste0("Its arguments are ", enumerate(known, most = Inf), ".")
  if (is.na(name) || !nzchar(name)) {
    stop_tnr("argument", caller, " was given an extra argument without a name.", fix = fix)
  }
  near <- nearest_names(name, known)
  if (length(near) > 0) fix <- paste0("Did you mean `", near, "`?")
  stop_tnr("argument", caller, " has no argument `", name, "`.", fix = fix)
}

# Runs `code`, which does nothing but make `count` doubles, so that any error means no memory.
allocate <- function(code, count, what) {
  withCallingHandlers(code, error = function(e) {
    stop_tnr(
      "memory", what, " needs ", format_count(count * 8 / 2^20), " MB, which R could not get.",
      fix = "Make it smaller, or free some memory."
    )
  })
}

# For an argument without a default, whose absence R would report without a class.
check_given <- function(x) {
  if (missing(x)) stop_tnr("argument", "`", substitute(x), "` is needed, and has no default.")
  x
}

# For a fit or model that may have been saved by another version of tnr.
check_stored_form <- function(x, what, newest, parts, remake) {
  version <- if (is.list(x)) x[["version"]]
  if (length(version) == 1 && is_whole(version) && version > newest) {
    stop_tnr(
      "format", "This ", what, " has format ", version, ", from a newer tnr. ",
      "This tnr reads formats up to ", newest, ".",
      fix = "Update tnr to use it."
    )
  }
  parts <- c("version", parts)
  absent <- parts[!parts %in% names(x)]
  if (length(absent) > 0) {
    stop_tnr(
      "format", "This ", what, " is damaged: it lacks ", quote_names(absent), ".",
      fix = paste0("Read it again from where it was saved, or ", remake, ".")
    )
  }
  x
}

# For a suggested package. `kind` is the error's, and the pieces of `...` say what needs it.
need_package <- function(package, kind, ...) {
  if (!requireNamespace(package, quietly = TRUE)) {
    fix <- paste0("Run install.packages(\"", package, "\").")
    stop_tnr(kind, ..., " needs the ", package, " package.", fix = fix)
  }
}
