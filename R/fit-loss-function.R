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
  cut_loose(f)
}

# A symbol with `f`'s number for each row of the batch.
trace_measure <- function(f, what, batch, trains = FALSE) {
  prediction <- batch_predictions(batch)
  if (batch$spec$kind == "classes") prediction <- prediction * (1 - 2e-7) + 1e-7
  arguments <- list(prediction, batch_outcomes(batch))
  if (takes_outcome_first(f)) arguments <- rev(arguments)
  tracing$reduce_rows <- function(...) reduce_rows(..., weight = batch$weight)
  on.exit(tracing$reduce_rows <- NULL)
  f <- with_symbol_functions(f)
  result <- tryCatch(f(arguments[[1]], arguments[[2]]), error = function(e) {
    stop_tnr(
      "argument", what, " failed on a prediction of shape ", describe_shape(dim(prediction)), ": ",
      conditionMessage(e),
      fix = "It is given symbols, not numbers. ?tnr_losses lists what it can do with them."
    )
  })
  check_measure_result(result, what, trains)
  spread_over_rows(cast_value(result, "float32"), what, batch)
}

# Some packages put the outcome first. Names that say so are believed.
takes_outcome_first <- function(f) {
  names <- c(names(formals(f)), "", "")
  names[1] %in% c("outcome", "y_true", "truth", "actual", "observed") ||
    names[2] %in% c("prediction", "y_pred", "estimate", "predicted", "pred", "yhat", "y_hat")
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
      "argument", what, " returned a comparison or a count, which has no slope to learn from.",
      fix = "Use it in `metrics`, and train on a loss that varies smoothly."
    )
  }
}

spread_over_rows <- function(result, what, batch) {
  shape <- engine_shape(result)
  if (isTRUE(prod(shape) == 1)) {
    zero_for_each_row <- 0 * is.na(row_means(batch$scores))
    return(reshape_value(result, 1) + zero_for_each_row)
  }
  if (!is.na(shape[1]) || anyNA(shape[-1])) {
    stop_tnr(
      "shape", what, " must return a number for each row, or one for the batch, but its result is ",
      describe_shape(shape), ".",
      fix = "Keep the rows on the first axis, or take the mean()."
    )
  }
  if (length(shape) == 1) result else tnr_mean(result, seq_along(shape)[-1])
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

# Base functions that people write in a loss, but that R does not let a symbol extend.
symbol_functions <- list(
  ifelse = function(test, yes, no) tnr_where(test, yes, no),
  pmin = function(...) Reduce(tnr_pmin, list(...)),
  pmax = function(...) Reduce(tnr_pmax, list(...)),
  rowSums = function(x) tnr_sum(x, 2),
  rowMeans = function(x) tnr_mean(x, 2),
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
with_symbol_functions <- function(f) {
  if (!is_users_function(f)) {
    return(f)
  }
  env <- new.env(parent = environment(f))
  either <- function(usual, special) {
    force(usual)
    force(special)
    function(...) if (any(vapply(list(...), is_value, NA))) special(...) else usual(...)
  }
  for (name in names(symbol_functions)) {
    if (identical(get0(name, env), baseenv()[[name]])) {
      env[[name]] <- either(baseenv()[[name]], symbol_functions[[name]])
    }
  }
  environment(f) <- env
  f
}
