# Outcomes. A `spec` has a `kind`, "classes" or "numbers", and the `width` that the network's
# output must have. Classes have `levels`; numbers have `names`, and may have `center` and `scale`.

# `y` as a factor or a numeric matrix.
read_outcome <- function(y, what) {
  if (inherits(y, "tnr_tensor")) y <- engine_array(y)
  if (is.data.frame(y)) y <- if (ncol(y) == 1) y[[1]] else bind_outcomes(y)
  if (is_categorical(y)) {
    return(if (is.factor(y)) y else factor(as.vector(y)))
  }
  as_outcome_matrix(y, what)
}

as_outcome_matrix <- function(y, what) {
  if (!is_plain_numeric(y) || length(dim(y)) > 2 || NCOL(y) == 0) {
    shape <- if (!is.null(dim(y))) paste0(" and is ", describe_shape(dim(y)))
    stop_tnr(
      "data", what, " is ", describe_column(y), shape, ", which tnr cannot predict.",
      fix = "Give a factor for classes, or a numeric vector or matrix for regression."
    )
  }
  matrix(as.double(y), NROW(y), NCOL(y), dimnames = list(NULL, if (is.matrix(y)) colnames(y)))
}

bind_outcomes <- function(columns) {
  for (i in which(!vapply(columns, is_plain_numeric, NA))) {
    stop_tnr(
      "data", "Several outcomes must all be numeric, but `", names(columns)[i], "` is ",
      describe_column(columns[[i]]), ".",
      fix = "Fit a model of its own for each outcome that has classes."
    )
  }
  if (length(unique(vapply(columns, NROW, 0))) > 1) {
    stop_tnr("shape", "The outcomes ", quote_names(names(columns)), " differ in length.")
  }
  do.call(cbind, as.list(columns))
}

# The rows whose outcome is known, or NULL where all are.
known_rows <- function(y, rows, what) {
  if (NROW(y) != rows) {
    stop_tnr(
      "shape", what, " has ", count_of(NROW(y), "observation"), ", but the predictors have ",
      format_count(rows), ".",
      fix = "Give an outcome for each observation. Observations are on the first axis."
    )
  }
  if (rows == 0) stop_tnr("data", what, " has no observations.")
  if (any(is.infinite(y))) stop_unusable(what, sum(is.infinite(y)), "infinite")
  if (!anyNA(y)) {
    return(NULL)
  }
  known <- which(stats::complete.cases(y))
  if (length(known) == 0) stop_tnr("data", what, " is missing in every row.")
  warn_tnr(
    "data", what, " is missing in ", format_count(rows - length(known)), " of ",
    count_of(rows, "row"), ". Such rows are left out."
  )
  known
}

learn_outcome <- function(y, scale, what) {
  if (!is.factor(y)) {
    spec <- list(kind = "numbers", width = ncol(y), names = colnames(y))
    return(c(spec, if (scale) standardisation(engine_moments(y))))
  }
  present <- levels(y)[tabulate(y, nlevels(y)) > 0]
  if (length(present) < 2) {
    stop_tnr(
      "data", what, " has only the class ", quote_levels(present), ".",
      fix = "Classification needs rows of at least two classes."
    )
  }
  list(kind = "classes", width = nlevels(y), levels = levels(y), ordered = is.ordered(y))
}

# Another outcome, such as that of validation data, in the terms of `spec`.
match_outcome <- function(spec, y, what) {
  if (spec$kind == "classes") {
    labels <- as.character(y)
    unseen <- setdiff(labels, spec$levels)
    if (length(unseen) > 0) {
      stop_tnr(
        "data", what, " has ", quote_levels(unseen), ", but the classes are ",
        quote_levels(spec$levels), "."
      )
    }
    return(factor(labels, spec$levels))
  }
  if (is.factor(y) || ncol(y) != spec$width) {
    stop_tnr("data", what, " must have ", count_of(spec$width, "numeric column"), ".")
  }
  by_name <- !is.null(spec$names) && setequal(colnames(y), spec$names) && !anyDuplicated(spec$names)
  if (by_name) y[, match(spec$names, colnames(y)), drop = FALSE] else y
}

outcome_tensor <- function(spec, y, rows) {
  if (spec$kind == "classes") {
    return(engine_observations(as.integer(y) - 1L, rows, dtype = "int32"))
  }
  engine_observations(y, rows, spec$center, spec$scale)
}

# The symbol that stands for outcome_tensor().
outcome_symbol <- function(spec) {
  attrs <- if (spec$kind == "classes") {
    list(shape = integer(), dtype = "int32")
  } else {
    list(shape = spec$width)
  }
  engine_apply("input", list(), attrs)
}

# Turns the network's matrix of `scores` into predictions. This runs in double precision, so that
# outcomes far from zero keep their digits and small probabilities stay above zero.
decode_outcome <- function(spec, scores, type, row_names) {
  if (spec$kind == "numbers") {
    if (!is.null(spec$scale)) scores <- t(t(scores) * spec$scale + spec$center)
    return(if (spec$width == 1) {
      stats::setNames(scores[, 1], row_names)
    } else {
      with_dimnames(scores, row_names, spec$names)
    })
  }
  best <- max.col(scores, ties.method = "first")
  if (type != "prob") {
    class <- c(if (spec$ordered) "ordered", "factor")
    return(structure(best, names = row_names, levels = spec$levels, class = class))
  }
  odds <- exp(scores - scores[cbind(seq_along(best), best)])
  with_dimnames(odds / rowSums(odds), row_names, spec$levels)
}

with_dimnames <- function(x, rows, columns) {
  if (!is.null(rows) || !is.null(columns)) dimnames(x) <- list(rows, columns)
  x
}
