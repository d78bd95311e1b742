# The call that a fit keeps.

# do.call() puts whole data sets and functions in a call. Each gives way to a name such as
# `<data.frame>`, and a formula loses its environment, so that no fit holds data by way of its call.
slim_call <- function(call) {
  call[[1]] <- quote(tnr_fit)
  parts <- parts_of(without_source(call))
  is_data <- names(parts) %in% c("x", "y", "data", "weights", "validation")
  as.call(Map(slim_part, parts, ifelse(seq_along(parts) %in% which(is_data), 1, 20)))
}

# Values of up to `most` elements stay, as update() needs them.
slim_part <- function(x, most) {
  if (is.name(x) || is.null(x)) {
    return(x)
  }
  if (!is.call(x) && !is.pairlist(x)) {
    return(if (is_short_value(x, most)) x else as.name(paste0("<", class(x)[1], ">")))
  }
  map_code(x, slim_part, most)
}

is_short_value <- function(x, most) {
  if (inherits(x, c("tnr_value", "data.frame", "tnr_mpi", "factor")) || length(x) > most) {
    return(FALSE)
  }
  inner <- c(if (is.list(x)) unclass(x), attributes(x)[names(attributes(x)) != "names"])
  (is.null(x) || is.atomic(x) || is.list(x)) && all(vapply(inner, is_short_value, NA, most))
}
