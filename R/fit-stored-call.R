# The call that a fit keeps.

# do.call() puts whole data sets and functions in a call. Each gives way to a name such as
# `<data.frame>`, and a formula loses its environment, so that no fit holds data by way of its call.
slim_call <- function(call) {
  call[[1]] <- quote(tnr_fit)
  slim_part(call)
}

slim_part <- function(x) {
  if (!is.call(x)) {
    return(if (is_short_value(x)) x else as.name(paste0("<", class(x)[1], ">")))
  }
  if (identical(x[[1]], as.name("function"))) x[4] <- list(NULL) # its source reference
  parts <- as.list(`attributes<-`(x, list(names = names(x))))
  for (i in seq_along(parts)) {
    if (!is.name(parts[[i]]) && !is.pairlist(parts[[i]])) parts[[i]] <- slim_part(parts[[i]])
  }
  as.call(parts)
}

is_short_value <- function(x) {
  if (inherits(x, c("tnr_value", "data.frame", "tnr_mpi")) || length(x) > 20) {
    return(FALSE)
  }
  if (is.list(x)) all(vapply(unclass(x), is_short_value, NA)) else is.null(x) || is.atomic(x)
}
