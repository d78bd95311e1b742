# The user's functions, as a fit keeps and calls them.

# `f` with copies of the user's objects that it reads, in place of an environment that may hold the
# data. The functions among them are cut loose in turn, down to `depth`.
cut_loose <- function(f, depth = 4) {
  if (!is_users_function(f) || depth < 0) {
    return(f)
  }
  parent <- topenv(environment(f))
  objects <- list()
  for (name in free_names(call("function", formals(f), body(f)))) {
    mode <- if (endsWith(name, "()")) "function" else "any"
    name <- sub("[(][)]$", "", name)
    object <- find_object(name, environment(f), mode)
    if (!is_reachable(object, name, parent, mode)) objects[[name]] <- cut_loose(object, depth - 1)
  }
  f <- utils::removeSource(f)
  environment(f) <- if (length(objects) == 0) parent else list2env(objects, parent = parent)
  f
}

# A package's function needs no copy where `env` finds it anyway.
is_reachable <- function(object, name, env, mode) {
  is.function(object) && !is_users_function(object) &&
    identical(object, get0(name, env, mode = mode))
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

# Base functions that people write in a loss, but that R does not let a symbol extend.
symbol_functions <- list(
  ifelse = function(test, yes, no) tnr_where(test, yes, no),
  pmin = function(...) Reduce(tnr_pmin, list(...)),
  pmax = function(...) Reduce(tnr_pmax, list(...)),
  rowSums = function(x) tnr_sum(x, seq_along(shape_of(x))[-1]),
  rowMeans = function(x) tnr_mean(x, seq_along(shape_of(x))[-1]),
  nrow = function(x) known_count(nrow(x), "nrow"),
  NROW = function(x) known_count(shape_of(x)[1], "NROW"),
  length = function(x) known_count(length(x), "length")
)

known_count <- function(count, name) {
  if (anyNA(count)) {
    stop_tnr("argument", name, "() differs from batch to batch. Use mean() instead of dividing.")
  }
  count
}

# `f`, where those names mean the functions above whenever an argument is a symbol or tensor.
# The functions that cut_loose() kept with it get the same.
with_symbol_functions <- function(f, depth = 4) {
  if (typeof(f) != "closure" || isS4(f) || depth < 0) {
    return(f)
  }
  own <- environment(f)
  helpers <- if (depth > 0 && !identical(own, topenv(own))) Filter(is.function, as.list(own))
  env <- list2env(lapply(helpers, with_symbol_functions, depth - 1), parent = own)
  for (name in names(symbol_functions)) {
    if (identical(get0(name, env), baseenv()[[name]])) {
      env[[name]] <- choose_by_arguments(baseenv()[[name]], symbol_functions[[name]])
    }
  }
  environment(f) <- env
  f
}

choose_by_arguments <- function(usual, special) {
  force(usual)
  force(special)
  function(...) if (any(vapply(list(...), is_value, NA))) special(...) else usual(...)
}

# NULL where `env` has no such object, or it is an argument that was not given.
find_object <- function(name, env, mode = "any") {
  tryCatch(get0(name, env, mode = mode), error = function(e) NULL)
}

# What `expressions` need from `env`, apart from the `bound` names: copies of the user's own
# objects, and the top-level environment, which R saves by name. Local functions are cut loose from
# their environments in turn, down to `depth`.
slim_scope <- function(expressions, bound, env, depth = 4) {
  parent <- topenv(env)
  variables <- unlist(lapply(expressions, all.vars))
  objects <- list()
  for (name in setdiff(unlist(lapply(expressions, all.names)), bound)) {
    mode <- if (name %in% variables) "any" else "function"
    object <- find_object(name, env, mode)
    if (is_users_function(object)) {
      objects[[name]] <- if (depth > 0) slim_function(object, depth - 1) else object
    } else if (!is.function(object) || !identical(object, get0(name, parent, mode = mode))) {
      objects[[name]] <- object
    }
  }
  list(objects = objects, parent = parent)
}

is_users_function <- function(f) typeof(f) == "closure" && !isS4(f) && !isNamespace(environment(f))

slim_function <- function(f, depth) {
  scope <- slim_scope(c(list(body(f)), formals(f)), names(formals(f)), environment(f), depth)
  f <- utils::removeSource(f)
  environment(f) <- scope_environment(scope)
  f
}

scope_environment <- function(scope) {
  if (length(scope$objects) == 0) scope$parent else list2env(scope$objects, parent = scope$parent)
}
