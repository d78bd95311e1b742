# Predictors of any kind. A `spec` is the plain-data recipe that a fit keeps: its `kind` ("table"
# or "array"), the `shape` of one observation, and `center` and `scale` where they apply.

# `x` as variables of a table or as a numeric array, without copying an array. Pass the user's
# `model` (an earlier fit too): only it tells whether a list holds sequences or several inputs.
read_predictors <- function(x, model = NULL) {
  if (inherits(x, "tnr_variables")) {
    return(x)
  }
  if (is.data.frame(x)) frame_variables(x) else as_numeric_array(x, "`x`")
}

count_rows <- function(x) nrow(if (inherits(x, "tnr_variables")) x$data else x)

as_numeric_array <- function(x, what) {
  if (inherits(x, "tnr_tensor")) x <- engine_array(x)
  if (!is_plain_numeric(x) && !is.logical(x)) {
    stop_tnr(
      "data", what, " must be a data frame or a numeric array, but it is ", describe_column(x), ".",
      fix = "Put text and factors in a data frame, or convert the values to numbers."
    )
  }
  if (length(dim(x)) < 2) matrix(x, ncol = 1) else x
}

# Learns from `rows` (NULL for all). Returns the `spec` and the `observations` of those rows.
# Pass the predictors of separate `validation` data, whose sequences may be the longest.
learn_predictors <- function(x, rows, scale, model = NULL, validation = NULL) {
  if (inherits(x, "tnr_variables")) {
    learned <- learn_table(x, rows)
    scaled <- holds_numbers(learned$spec$encodings)
  } else {
    if (length(x) == 0) stop_tnr("data", "`x` is empty: it is ", describe_shape(dim(x)), ".")
    spec <- list(kind = "array", shape = dim(x)[-1], columns = usable_column_names(x))
    learned <- list(spec = spec, x = x, rows = rows)
    scaled <- TRUE
  }
  moments <- checked_moments(learned$x, learned$rows, "`x`")
  if (scale) learned$spec <- c(learned$spec, standardisation(moments, scaled))
  c(learned, list(observations = array_observations(learned$spec, learned$x, learned$rows)))
}

usable_column_names <- function(x) {
  names <- if (is.matrix(x)) colnames(x)
  if (!anyNA(names) && all(nzchar(names)) && !anyDuplicated(names)) names
}

checked_moments <- function(x, rows, what) {
  moments <- engine_moments(x, rows)
  for (problem in c("missing", "infinite")) {
    counts <- moments[[problem]]
    if (!any(counts > 0)) next
    if (!is.matrix(x) || ncol(x) == 1) stop_unusable(what, sum(counts), problem)
    first <- which(counts > 0)[1]
    names <- usable_column_names(x)
    column <- if (is.null(names)) first else quote_names(names[first])
    stop_unusable(paste("Column", column, "of", what), counts[first], problem)
  }
  moments
}

# A column that varies by no more than rounding is only centred.
standardisation <- function(moments, scaled = TRUE) {
  if (!all(is.finite(moments$sd))) {
    stop_tnr(
      "data", "The data hold numbers so large that their variance overflows.",
      fix = "Look for codes that stand for missing values, or take logarithms."
    )
  }
  varies <- moments$sd > 1e-14 * abs(moments$mean)
  list(center = moments$mean * scaled, scale = ifelse(scaled & varies, moments$sd, 1))
}

# New predictors as a numeric array like the one that `spec` was learned from, not yet scaled.
encode_predictors <- function(spec, x, what) {
  if (spec$kind == "table") {
    return(encode_table(spec, x, what))
  }
  is_vector <- is.null(dim(x))
  x <- as_numeric_array(match_matrix_columns(x, spec$columns, what), what)
  if (!identical(as.double(dim(x)[-1]), as.double(spec$shape))) {
    found <- if (is_vector) paste("a vector of length", length(x)) else describe_shape(dim(x))
    stop_tnr(
      "shape", what, " must be ", describe_shape(c(NA, spec$shape)), ", as in training, but it is ",
      found, ".",
      fix = "Observations come first. When you take some of them, use `drop = FALSE`."
    )
  }
  if (nrow(x) > 0) checked_moments(x, NULL, what)
  x
}

# Columns go by name where both the training matrix and `x` have names, and else by position.
match_matrix_columns <- function(x, columns, what) {
  names <- if (length(dim(x)) == 2 && !inherits(x, "tnr_value")) colnames(x)
  by_name <- !is.null(columns) && !is.null(names) && !identical(names, columns)
  if (by_name) {
    check_has_columns(names, columns, what)
    check_column_names(names, columns, what)
  }
  if (!is.data.frame(x)) {
    return(if (by_name) x[, columns, drop = FALSE] else x)
  }
  values <- if (by_name) unclass(x)[columns] else unclass(x)
  for (i in which(!vapply(values, is.logical, NA))) {
    checked_numbers(values[[i]], list(width = 1), names(values)[i])
  }
  matrix(as.double(unlist(values, use.names = FALSE)), nrow(x), length(values),
         dimnames = list(NULL, names(values)))
}

predictor_tensor <- function(spec, x, rows) {
  engine_observations(x, rows, spec$center, spec$scale)
}
