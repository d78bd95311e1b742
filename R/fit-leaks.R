# Keeps the outcome and the case weights out of the predictors, unless a formula names them.

# In fewer rows, a column may equal the outcome by chance.
least_rows_to_match <- 10

# `x` without such columns. `parts` are the values that the outcome `y` was worked out from. Where
# no other column would be left, the network is meant to reproduce its input.
without_leaks <- function(x, y, weights, parts) {
  if (NROW(y) < least_rows_to_match) y <- NULL
  if (inherits(x, "tnr_variables")) {
    return(without_formula_leaks(x, y, weights, parts))
  }
  if (is.matrix(x) && is.numeric(x)) check_matrix_leaks(x, y, weights)
  if (!is.data.frame(x)) {
    return(x)
  }
  is_outcome <- holds_any(x, vector_columns(c(list(y), parts)), is_same_column)
  leaks <- is_outcome | holds_any(x, vector_columns(list(weights)), is_proportional)
  if (!any(leaks) || all(leaks)) {
    return(x)
  }
  warn_of_outcome(names(x)[is_outcome])
  `class<-`(x, "data.frame")[!leaks]
}

without_formula_leaks <- function(x, y, weights, parts) {
  columns <- unclass(x$data)[setdiff(names(Filter(is.name, x$expressions)), x$named)]
  is_expected <- holds_any(columns, vector_columns(parts), is_same_column) |
    holds_any(columns, vector_columns(list(weights)), is_proportional)
  leaks <- is_expected | holds_any(columns, vector_columns(list(y)), is_same_column)
  if (!any(leaks) || sum(leaks) == length(x$expressions)) {
    return(x)
  }
  warn_of_outcome(names(columns)[leaks & !is_expected])
  x$expressions[names(columns)[leaks]] <- NULL
  x$columns <- intersect(x$columns, unlist(lapply(x$expressions, all.vars)))
  x
}

warn_of_outcome <- function(names) {
  if (length(names) > 0) {
    warn_tnr(
      "data", "The outcome is in ", quote_names(names), ", which is not used as a predictor.",
      fix = "Leave it out of the predictors. To use it all the same, name it in a formula."
    )
  }
}

# A network is built for the width of its matrix, so no column can be dropped.
check_matrix_leaks <- function(x, y, weights) {
  if (is.null(colnames(x))) {
    return(invisible())
  }
  holds <- function(values, test) {
    values <- vector_columns(list(values))
    first <- utils::head(seq_len(nrow(x)), 20)
    starts <- holds_any(asplit(x[first, , drop = FALSE], 2), lapply(values, `[`, first), test)
    replace(starts, starts, holds_any(asplit(x[, starts, drop = FALSE], 2), values, test))
  }
  is_outcome <- holds(y, is_same_column)
  leaks <- is_outcome | holds(weights, is_proportional)
  if (any(leaks) && !all(leaks)) {
    stop_tnr(
      "data", "`x` has ", if (any(is_outcome)) "the outcome" else "the weights",
      " among its columns: ", quote_names(colnames(x)[leaks]), ".",
      fix = "Leave that out of `x`. To use it as a predictor all the same, give unname(x)."
    )
  }
}

holds_any <- function(columns, values, test) {
  holds <- function(column) {
    is.atomic(column) && !is.null(Find(function(value) test(column, value), values))
  }
  if (length(values) == 0) logical(length(columns)) else vapply(columns, holds, NA)
}

# The columns of a list of vectors and tables. Those of a wide matrix, such as pixels, are left out.
vector_columns <- function(values) {
  do.call(c, lapply(unname(values), function(x) {
    if (is.data.frame(x)) {
      vector_columns(x)
    } else if (is.atomic(x) && !is_value(x) && NCOL(x) <= 100) {
      if (is.matrix(x)) asplit(x, 2) else list(x)
    }
  }))
}

# A factor counts by its labels. Most columns differ in their first rows.
is_same_column <- function(a, b) {
  same <- function(a, b) {
    if (is.factor(a) || is.factor(b)) {
      return(identical(as.character(a), as.character(b)))
    }
    identical(as.vector(is.na(a)), as.vector(is.na(b))) &&
      all(as.vector(unclass(a)) == as.vector(unclass(b)), na.rm = TRUE)
  }
  first <- seq_len(min(length(a), 20))
  length(a) == length(b) && length(a) > 0 && same(a[first], b[first]) && same(a, b)
}

# Only the ratios of weights matter. Equal weights say nothing about a column.
is_proportional <- function(column, weights) {
  if (!is.numeric(column) || !is.numeric(weights) || length(column) != length(weights)) {
    return(FALSE)
  }
  if (length(weights) < least_rows_to_match) {
    return(identical(column, weights))
  }
  shares <- function(x) as.vector(unclass(x)) / sum(as.double(unclass(x)), na.rm = TRUE)
  weights <- shares(weights)
  length(unique(weights)) > 1 && isTRUE(all.equal(shares(column), weights, tolerance = 1e-12))
}

is_extraction <- function(code) {
  is.name(code) || is.call(code) && called_name(code) %in% c("$", "[[", "[")
}

# The value of `code`, or NULL. It is evaluated a second time, so it must leave no trace.
value_again <- function(code, data, env) {
  value <- function() suppressWarnings(eval(code, data, env))
  tryCatch(with_random_state(NULL, value()), error = function(e) NULL)
}

# The variables on the left of a formula, and what it takes out of other objects, as d[["y"]] does.
formula_parts <- function(variables) {
  parts <- function(code) {
    if (is_extraction(code)) {
      return(list(value_again(code, variables$data, variables$response$env)))
    }
    if (is.call(code)) do.call(c, lapply(as.list(code)[-1], parts))
  }
  parts(variables$response$expression)
}

# The one vector of which `code` is a recoding, as d$y is of factor(d$y > 0), in a list.
recoded_column <- function(code, env) {
  while (is.call(code) && !is_extraction(code)) {
    arguments <- as.list(code)[-1]
    arguments <- arguments[!nzchar(element_names(arguments)) | seq_along(arguments) == 1]
    arguments <- Filter(function(argument) length(all.vars(argument)) > 0, arguments)
    code <- if (length(arguments) == 1) arguments[[1]]
  }
  if (is.call(code)) list(value_again(code, NULL, env))
}
