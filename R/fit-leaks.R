# Keeps the outcome and the case weights out of the predictors, unless a formula names them.

# In fewer rows, a column may equal the outcome by chance.
least_rows_to_match <- 10

# `x` without such columns. `parts` are the values that the outcome `y` was worked out from. Where
# no other column would be left, the network is meant to reproduce its input.
without_leaks <- function(x, y, weights, parts) {
  is_formula <- inherits(x, "tnr_variables")
  if (is_formula) {
    names <- setdiff(names(Filter(is.name, x$expressions)), x$named)
    columns <- unclass(x$data)[names]
  } else if (is.data.frame(x)) {
    columns <- unclass(x)
  } else {
    is_table <- is.matrix(x) && is.numeric(x) && !is.null(colnames(x))
    if (is_table && nrow(x) >= least_rows_to_match) check_matrix_leaks(x, y, weights)
    return(x)
  }
  is_part <- holds_any(columns, do.call(c, lapply(parts, vector_columns)), is_same_column)
  if (NROW(y) < least_rows_to_match) y <- NULL
  is_outcome <- is_part | holds_any(columns, vector_columns(y), is_same_column)
  leaks <- is_outcome | holds_any(columns, vector_columns(weights), is_proportional)
  if (!any(leaks) || sum(leaks) == length(if (is_formula) x$expressions else x)) {
    return(x)
  }
  # R's own formulas leave the outcome out of the dot without a word.
  unexpected <- names(columns)[is_outcome & !(is_formula & is_part)]
  if (length(unexpected) > 0) {
    warn_tnr(
      "data", "The outcome is in ", quote_names(unexpected), ", which is not used as a predictor.",
      fix = "Leave it out of the predictors. To use it all the same, name it in a formula."
    )
  }
  if (!is_formula) {
    return(`class<-`(x, "data.frame")[!leaks])
  }
  x$expressions[names[leaks]] <- NULL
  x$columns <- intersect(x$columns, unlist(lapply(x$expressions, all.vars)))
  x
}

# A network is built for the width of its matrix, so no column can be dropped.
check_matrix_leaks <- function(x, y, weights) {
  holds <- function(values, test) {
    values <- vector_columns(values)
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

# The columns of a vector or a table. Those of a wide matrix, such as pixels, are not compared.
vector_columns <- function(x) {
  if (is.data.frame(x)) {
    return(do.call(c, lapply(unname(x), vector_columns)))
  }
  if (!is.atomic(x) || is.null(x) || is_value(x) || length(dim(x)) > 2 || NCOL(x) > 100) {
    return(list())
  }
  if (is.matrix(x)) asplit(x, 2) else list(x)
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
