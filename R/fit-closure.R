# The user's code, as a fit keeps and calls it. See also util-closure.R.

# Which of the `outside` objects, each with a value for every row, the formula reads row by row.
# The `d` of I(x - mean(d$x)) gives only a constant, so new data need not have it.
is_read_by_row <- function(outside, formula, columns, env, rows) {
  if (length(outside) == 0) {
    return(logical())
  }
  is_summary <- function(value) NROW(value) != rows
  terms <- cut_terms_loose(formula_operands(formula[[3]]), columns, env, is_summary)$expressions
  outside %in% free_in_any(terms)
}

# What stands between a formula's operators. A loop, since a sum may have thousands of terms.
formula_operands <- function(code) {
  parts <- list()
  while (is_call_of(code, c("+", "-", "*", "/", ":", "^", "%in%", "("))) {
    if (length(code) == 3) parts <- c(parts, formula_operands(code[[3]]))
    code <- code[[2]]
  }
  c(parts, list(code))
}

# The left of a formula as it was written, and `folded`, with the functions and constants that it
# needs in `scope`. It keeps nothing that has a value for each row.
cut_outcome_loose <- function(expression, data, env) {
  is_constant <- function(x) {
    is.function(x) || is.atomic(x) && (length(x) == 1 || NROW(x) != nrow(data))
  }
  kept <- cut_terms_loose(list(expression), names(data), env, is_constant)
  objects <- kept$scope$objects
  is_found_in_data <- any(all.vars(kept$expressions[[1]]) %in% names(data))
  kept$scope$objects <- Filter(function(x) {
    is_constant(x) && (is_found_in_data || length(x) == 1)
  }, objects)
  list(expression = without_source(expression), folded = kept$expressions[[1]], scope = kept$scope)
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
