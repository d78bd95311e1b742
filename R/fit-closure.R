# The user's functions, as a fit keeps them.

# `f` with copies of the user's objects that it reads, in place of an environment that may hold the
# data. The functions among them are cut loose in turn, down to `depth`.
cut_loose <- function(f, depth = 4) {
  if (!is_users_function(f) || depth < 0) {
    return(f)
  }
  parent <- topenv(environment(f))
  objects <- list()
  for (name in free_names(call("function", formals(f), body(f)))) {
    called <- endsWith(name, "()")
    name <- sub("[(][)]$", "", name)
    mode <- if (called) "function" else "any"
    object <- find_object(name, environment(f), mode)
    from_package <- is.function(object) && !is_users_function(object) &&
      identical(object, get0(name, parent, mode = mode))
    if (!from_package && !is.null(object)) objects[[name]] <- cut_loose(object, depth - 1)
  }
  f <- utils::removeSource(f)
  environment(f) <- if (length(objects) == 0) parent else list2env(objects, parent = parent)
  f
}

# The names that `code` may read before it has set them. Those that it calls end in "()". A local
# `d <- p - y` must not bring along a data frame `d`.
free_names <- function(code) {
  if (is.name(code)) {
    return(setdiff(as.character(code), c("", "...")))
  }
  if (!is.call(code)) {
    return(character())
  }
  parts <- as.list(code)[-1]
  within <- function(parts) unique(unlist(lapply(parts, free_names)))
  if (!is.name(code[[1]])) {
    return(within(as.list(code)))
  }
  switch(as.character(code[[1]]),
    "function" = setdiff(within(c(as.list(parts[[1]]), parts[2])), names(parts[[1]])),
    "{" = Reduce(function(line, later) {
      union(free_names(line), setdiff(later, assigned_name(line)))
    }, parts, character(), right = TRUE),
    "<-" = ,
    "=" = within(if (is.name(parts[[1]])) parts[2] else parts),
    "for" = union(within(parts[2]), setdiff(within(parts[3]), as.character(parts[[1]]))),
    "$" = within(parts[1]),
    "::" = character(),
    union(paste0(as.character(code[[1]]), "()"), within(parts))
  )
}

assigned_name <- function(code) {
  assigns <- is.call(code) && is.name(code[[1]]) && as.character(code[[1]]) %in% c("<-", "=")
  if (assigns && is.name(code[[2]])) as.character(code[[2]])
}
