# From the user's data to the tensors that training reads.

# Returns the recipes `predictors` and `outcome`; `training` and `validation` (or NULL), each a
# list of two tensors; and the number of `rows` in each.
prepare_data <- function(x, y, validation, scale) {
  x <- read_predictors(x)
  response <- if (inherits(x, "tnr_variables")) x$response
  name <- if (!is.null(response)) variable_name(response$expression)
  what <- if (is.null(name)) "`y`" else paste0("The outcome `", name, "`")
  y <- read_outcome(y, what)
  known <- known_rows(y, count_rows(x), what)
  if (!is.null(known)) y <- take_rows(y, known)
  learned <- learn_predictors(x, known, scale)
  data <- list(predictors = learned$spec, outcome = learn_outcome(y, scale, what))
  data$outcome$label <- name

  tensors_of <- function(rows) {
    x_rows <- if (is.null(rows)) learned$rows else if (is.null(learned$rows)) rows else known[rows]
    list(
      predictor_tensor(data$predictors, learned$x, x_rows),
      outcome_tensor(data$outcome, y, rows)
    )
  }
  held <- if (!is.list(validation)) hold_out(y, validation)
  data$training <- tensors_of(if (length(held) > 0) seq_len(NROW(y))[-held])
  data$validation <- if (is.list(validation)) {
    validation_tensors(data, validation_pair(validation, x))
  } else if (length(held) > 0) {
    tensors_of(held)
  }
  size <- function(tensors) if (is.null(tensors)) 0 else engine_shape(tensors[[1]])[1]
  data$rows <- c(training = size(data$training), validation = size(data$validation))
  data
}

# The rows to validate on. Each class gives its share, and keeps at least one row for training.
hold_out <- function(y, share) {
  rows <- NROW(y)
  chosen <- !is.null(share)
  if (chosen) check_share_of_rows(share) else share <- default_validation(rows)
  if (share == 0) {
    return(integer())
  }
  groups <- if (is.factor(y)) split(seq_len(rows), y, drop = TRUE) else list(seq_len(rows))
  sizes <- lengths(groups)
  counts <- pmin(diff(c(0, round(cumsum(sizes) * share))), sizes - 1)
  if (chosen && sum(counts) == 0) {
    stop_tnr(
      "data", "`validation = ", share, "` holds out none of the ", count_of(rows, "row"), ".",
      fix = "Give a larger share, or `validation = 0` to train on every row."
    )
  }
  draw <- function(group, count) group[sample.int(length(group), count)]
  sort(unlist(Map(draw, groups, counts), use.names = FALSE))
}

stop_validation <- function(validation) {
  stop_argument("validation", "a share of rows, from 0 and below 1, or list(x, y)", validation)
}

check_share_of_rows <- function(share) {
  if (!is.numeric(share) || !isTRUE(share >= 0 & share < 1)) stop_validation(share)
}

validation_pair <- function(validation, x) {
  if (is.data.frame(validation) && inherits(x, "tnr_variables") && !is.null(x$response)) {
    outcomes <- intersect(all.vars(x$response$expression), names(x$data))
    check_has_columns(names(validation), outcomes, "`validation`")
    return(list(x = validation, y = formula_outcome(x, validation)))
  }
  if (is.data.frame(validation) || length(validation) != 2) stop_validation(validation)
  if (identical(names(validation), c("y", "x"))) validation <- rev(validation)
  stats::setNames(validation, c("x", "y"))
}

validation_tensors <- function(data, pair) {
  what <- "The validation outcome"
  x <- encode_predictors(data$predictors, pair$x, "`validation`")
  y <- read_outcome(pair$y, what)
  known <- known_rows(y, nrow(x), what)
  y <- match_outcome(data$outcome, if (is.null(known)) y else take_rows(y, known), what)
  list(
    predictor_tensor(data$predictors, x, known),
    outcome_tensor(data$outcome, y, NULL)
  )
}
