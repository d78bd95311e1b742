# Losses and metrics that the user writes as function(prediction, outcome).

read_measure_function <- function(f, what) {
  arguments <- formals(args(f))
  required <- vapply(arguments, function(default) identical(as.character(default), ""), NA)
  has_dots <- "..." %in% names(arguments)
  if (sum(required) - has_dots > 2 || (length(arguments) < 2 && !has_dots)) {
    stop_tnr(
      "argument", what, " must be a function of two arguments: the prediction and the outcome.",
      fix = "For example: function(prediction, outcome) abs(prediction - outcome)."
    )
  }
  cut_loose(f, supplied = utils::head(names(arguments), 2))
}

# A symbol with `f`'s number for each row of the batch.
trace_measure <- function(f, what, batch, trains = FALSE) {
  dtype <- outcome_traits(batch$spec)$measure_dtype
  prediction <- batch_predictions(batch, dtype)
  if (!is.null(batch[["cells"]])) prediction <- prediction * beside_classes(batch$outcome >= 0L)
  arguments <- list(inside_range(prediction, batch$spec), batch_outcomes(batch, dtype))
  shaped <- batch$spec[["shape"]]
  if (!is.null(shaped)) arguments <- lapply(arguments, reshape_value, c(NA, shaped))
  if (takes_outcome_first(f)) arguments <- rev(arguments)
  tracing$reduce_rows <- function(...) reduce_rows(..., weight = batch$weight)
  tracing$batch <- batch$outcome
  tracing$draws <- 0
  on.exit(tracing$reduce_rows <- tracing$batch <- NULL)
  seed <- random_state()
  result <- call_measure(f, arguments, what)
  if (!identical(seed, random_state())) {
    stop_tnr(
      "argument", what, " uses R's own random numbers, which would be drawn only once.",
      fix = "Use tnr_rnorm(dim(prediction)) or tnr_runif(), which draw afresh at each step."
    )
  }
  check_measure_result(result, what, trains)
  spread_over_rows(cast_value(result, dtype), what, batch)
}

call_measure <- function(f, arguments, what) {
  # table() leaves options(warn = 2) behind when it fails.
  before <- options(warn = getOption("warn"))
  on.exit(options(before))
  traced <- function() {
    result <- with_tensor_functions(f)(arguments[[1]], arguments[[2]])
    if (inherits(result, "tnr_symbol")) engine_graph(list(result)) # fails if the symbol is spoilt
    result
  }
  result <- tryCatch(traced(), error = function(e) {
    stop_measure_failed(find_failure(f, arguments), what, e)
  })
  # `&&` and `||` give NA for symbols, without an error.
  failure <- if (identical(result, NA)) find_failure(f, arguments)
  if (!is.null(failure)) stop_measure_failed(failure, what)
  result
}

# Rounding must not take a prediction onto its bound, where a logarithm would be infinite.
inside_range <- function(prediction, spec) {
  range <- outcome_traits(spec)$range
  margin <- outcome_traits(spec)$margin
  if (is.null(range)) prediction else prediction * (1 - 2 * margin) + margin * sum(range)
}

# What errors of one standard deviation add to the loss `f`, or 1 where that cannot be told.
# Training divides by it, so that steps do not depend on the outcome's units: squared errors of
# 1e-7 would vanish beside an optimizer's epsilon, and those of 1e10 overflow its moments.
typical_loss <- function(f, spec) {
  if (!is.null(spec[["standard"]])) spec[c("center", "scale")] <- spec$standard
  if (is.null(spec$scale) || length(spec$probs) > 1 || identical(spec$link, "log")) {
    return(1)
  }
  spec$own_units <- TRUE
  inputs <- list(scores = outcome_symbol(spec), outcome = outcome_symbol(spec))
  losses <- trace_measure(f, "`loss`", new_batch(spec, inputs$scores, inputs$outcome))
  model <- list(outputs = list(losses), inputs = unname(inputs), weights = list(), values = list())
  predictor <- engine_predictor(model, "cpu")
  on.exit(engine_release(predictor))
  exact <- matrix(c(0.5, 0.5, 1, 1), 4, spec$width)
  outcome <- engine_observations(t(t(exact) * spec$scale + spec$center), dtype = "float64")
  loss_at <- function(scores) {
    data <- list(engine_observations(scores, dtype = "float64"), outcome)
    mean(engine_array(engine_predict(predictor, data, nrow(scores))[[1]]))
  }
  rise <- loss_at(exact + c(1, -1)) - loss_at(exact)
  if (is.finite(rise) && rise > 1e-300) rise else 1
}

# glm()'s families and some packages put the outcome first. Names that say so are believed.
takes_outcome_first <- function(f) {
  names <- gsub("[._]|s$", "", tolower(c(names(formals(f)), "", "")[1:2]))
  outcomes <- "^y?(outcome|true|truth|actual|ob|observed|observation|target|label|real)$"
  predictions <- "^y?(pred|predicted|prediction|est|estimate|hat|fit|fitted|forecast|mu|prob)$"
  # `y` is the prediction only beside another name for the outcome, as in function(y, t).
  leaning <- 2 * grepl(outcomes, names) - 2 * grepl(predictions, names) + (names == "y")
  leaning[1] > leaning[2] + (names[2] == "t")
}

check_measure_result <- function(result, what, trains) {
  graph <- if (inherits(result, "tnr_symbol")) engine_graph(list(result))
  if (is.null(graph) || (trains && !"weight" %in% node_ops(graph))) {
    stop_tnr(
      "argument", what, " must work out its result from the prediction, but it returned ",
      if (is.null(graph)) describe_value(result) else "something that does not depend on it", ".",
      fix = "For example: function(prediction, outcome) abs(prediction - outcome)."
    )
  }
  if (trains && !is_float(result)) {
    stop_tnr(
      "argument", what, " returned a comparison or a count, which is not differentiable.",
      fix = c(
        "Training needs a loss that changes smoothly with the prediction, such as a squared error.",
        "To report this measure without training on it, put the function in `metrics`."
      )
    )
  }
}

spread_over_rows <- function(result, what, batch) {
  shape <- engine_shape(result)
  if (isTRUE(prod(shape) == 1)) {
    zero_for_each_row <- 0 * is.na(within_rows_by("mean", batch$scores))
    return(reshape_value(result, 1) + zero_for_each_row)
  }
  if (!is.na(shape[1]) || anyNA(shape[-1])) {
    stop_tnr(
      "shape", what, " must return a number for each row, or one for the batch, but its result is ",
      describe_shape(shape), ".",
      fix = "Keep the rows on the first axis, or take the mean()."
    )
  }
  cells <- if (!is.null(batch[["cells"]])) engine_shape(batch$cells)
  kept <- if (length(cells) > 0 && identical(shape[seq_along(cells)], cells)) length(cells) else 1
  if (length(shape) > kept) result <- tnr_mean(result, seq_along(shape)[-seq_len(kept)])
  by_row(result, batch)
}

# A reduction whose `axes` include the rows, which a network itself may not have. Sums are divided
# by the number of rows, so that batches of any size, and so training and validation, compare.
reduce_rows <- function(op, x, axes, keep, weight) {
  if (op %in% c("sum", "mean")) {
    shape <- engine_shape(x)
    x <- as_float(x)
    if (op == "sum") x <- x * prod(shape[axes], na.rm = TRUE)
    if (!is.null(weight)) {
      share <- weight / tnr_pmax(apply_op("mean", weight, attrs = list(axes = 1)), 1e-30)
      x <- x * reshape_value(share, ifelse(is.na(shape), NA, 1))
    }
    op <- "mean"
  }
  apply_op(op, x, attrs = list(axes = axes, keep = keep))
}
