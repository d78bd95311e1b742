# Which rows of the data are used, and how much each weighs.

# `x` is from read_predictors(). Returns it with `y`, the `rows` to use (NULL for all), R's record
# of those `omitted`, and `what` to call the outcome.
read_rows <- function(x, y, weights, na_action, what = NULL) {
  response <- if (inherits(x, "tnr_variables")) x$response
  name <- if (!is.null(response)) variable_name(response$expression)
  if (is.null(what)) what <- if (is.null(name)) "`y`" else paste0("The outcome `", name, "`")
  shape <- dim(y)[-1]
  y <- read_outcome(y, what)
  source <- list(x = x, y = y, weights = weights, what = what, label = name, y_shape = shape)
  c(source, usable_rows(x, y, weights, na_action_name(na_action), what))
}

usable_rows <- function(x, y, weights, action, what) {
  if (action == "fail") refuse_missing_outcome(y, what)
  rows <- known_rows(y, count_rows(x), what, if (inherits(x, "tnr_sequences")) sequences_or_inputs)
  if (action == "pass") {
    return(list(rows = rows))
  }
  # In other predictors than tables a missing value is an error anyway.
  for (table in Filter(is_table, if (inherits(x, "tnr_inputs")) unclass(x) else list(x))) {
    rows <- rows_in_both(rows, apply_na_action(table, paste0("na.", action)))
  }
  if (action != "fail") rows <- rows_in_both(rows, weighed_rows(weights, NROW(y)))
  list(rows = rows, omitted = if (!is.null(rows)) omitted_rows(x, rows, action))
}

refuse_missing_outcome <- function(y, what) {
  if (anyNA(y)) {
    stop_tnr(
      "data", what, " is missing in ", count_of(sum(!stats::complete.cases(y)), "row"),
      ", which `na.action = na.fail` does not allow.",
      fix = "Leave `na.action` out to have such rows left out."
    )
  }
}

# The rows that have a weight, or NULL for all. Weights of the wrong shape are refused later.
weighed_rows <- function(weights, count) {
  if (NROW(weights) == count && NCOL(weights) == 1 && anyNA(weights)) {
    which(as.vector(!is.na(weights)))
  }
}

is_table <- function(x) inherits(x, "tnr_variables") || is.matrix(x)

rows_in_both <- function(a, b) if (is.null(a)) b else if (is.null(b)) a else intersect(a, b)

# The others than `rows`, as stats::na.omit() reports them.
omitted_rows <- function(x, rows, action) {
  if (length(rows) == 0) {
    stop_tnr(
      "data", "Every row lacks the outcome, a predictor or its weight.",
      fix = "Leave `na.action` out to have the predictors imputed."
    )
  }
  omitted <- seq_len(count_rows(x))[-rows]
  row_names <- if (is_table(x)) rownames(if (is.matrix(x)) x else x$data)
  names(omitted) <- if (is.null(row_names)) omitted else row_names[omitted]
  structure(omitted, class = action)
}

# The `kinds` of weights, and what puts those of other rows on the scale of these: the case weight
# that counts as 1, and a factor for each class (NULL for none; NA where "balanced" cannot tell).
learn_weighing <- function(source, class_weights) {
  kinds <- c(if (!is.null(source$weights)) "case", if (!is.null(class_weights)) "class")
  if (is.null(kinds)) {
    return(list(unit = 1))
  }
  row_weights(source$weights, class_weights, source$y, source$rows) # for its checks
  cases <- case_weights(source)
  if (is.null(class_weights)) {
    return(list(kinds = kinds, unit = mean(cases)))
  }
  y <- take_given(source$y, source$rows)
  classes <- stats::setNames(read_class_weights(class_weights, y, cases), levels(y))
  unit <- mean(cases * classes[as.integer(y)])
  if (identical(class_weights, "balanced")) classes[classes == 0] <- NA
  list(kinds = kinds, unit = unit, classes = classes)
}

case_weights <- function(source) {
  rows <- if (is.null(source$rows)) seq_len(NROW(source$y)) else source$rows
  if (is.null(source$weights)) {
    return(rep(1, length(rows)))
  }
  read_weights(source$weights, NROW(source$y), rows)
}

# Further list(x, y, weights), in the terms that `data` has learned. See labelled_rows().
label_other_rows <- function(data, parts, given, what_x, what_y) {
  x <- parts$x
  y <- read_outcome(parts$y, what_y)
  action <- na_action_name(given$na.action)
  observations <- observe(data$predictors, x, what_x)
  if (action != "pass" && is.data.frame(x) && !is.null(predictor_variables(data$predictors))) {
    x <- as_table(x, what_x)
    x <- x[names(x) %in% predictor_variables(data$predictors)]
  }
  rows <- if (action == "pass") {
    known_rows(y, observations$count, what_y)
  } else {
    usable_rows(read_predictors(x, given$model), y, parts$weights, action, what_y)$rows
  }
  if (!is.null(rows)) observations <- some_observations(observations, rows)
  source <- list(y = y, rows = rows, weights = parts$weights)
  y <- match_outcome(data$outcome, take_given(y, rows), what_y)
  labelled_rows(observations, data, y, if (data$weighted) other_weights(data$weighing, source, y))
}

some_observations <- function(observations, selection) {
  tensors <- observations$tensors
  new_observations(length(selection), lazy = observations$lazy, function(rows = NULL, ...) {
    tensors(within_rows(selection, rows), ...)
  })
}

other_weights <- function(weighing, source, y) {
  weights <- case_weights(source) / weighing$unit
  if (is.null(weighing$classes)) {
    return(weights)
  }
  factors <- unname(weighing$classes[levels(y)])[as.integer(y)]
  if (anyNA(factors)) {
    stop_tnr(
      "data", "`class_weights` cannot weigh ",
      quote_levels(levels(droplevels(y[is.na(factors)]))),
      ", which the rows that tnr_fit() learned from did not have.",
      fix = "Give rows of every class from the start, or give each row a weight instead."
    )
  }
  weights * factors
}
