#' Describe a fitted network
#'
#' `print()` says what was fitted and how well. `summary()` adds the training settings and the
#' table of layers.
#'
#' The figures are those of the epoch whose weights were kept. Training figures are means over that
#' epoch's batches, with dropout at work. The validation rows chose the epoch, so their figures are
#' a little hopeful: judge a model on rows that it has never seen. Losses are on the scaled outcome,
#' and RMSE is in the outcome's own units.
#'
#' @param x,object The result of [tnr_fit()].
#' @param ... Not used.
#' @return `summary()` gives a list that prints the report. Its `layers` and `metrics` are data
#'   frames.
#' @examples
#' fit <- tnr_fit(Species ~ ., iris, epochs = 30)
#' fit
#' summary(fit)
#' @export
summary.tnr_fit <- function(object, ...) {
  check_fit(object, "object")
  layers <- layer_table(object$graph)
  report <- list(
    overview = describe_fit(object),
    settings = describe_settings(object),
    layers = layers[names(layers) != "node"],
    metrics = kept_metrics(object)
  )
  structure(report, class = "summary.tnr_fit")
}

#' @export
print.summary.tnr_fit <- function(x, ...) {
  writeLines(c(x$overview, x$settings, "", format_layers(x$layers), format_metrics(x$metrics)))
  invisible(x)
}

#' @rdname summary.tnr_fit
#' @export
print.tnr_fit <- function(x, ...) {
  check_fit(x, "x")
  writeLines(c(describe_fit(x), format_metrics(kept_metrics(x))))
  invisible(x)
}

# Lines such as "Outcome:    3 classes", from named arguments.
format_fields <- function(...) {
  fields <- c(...)
  paste(format(paste0(names(fields), ":"), width = 11), fields)
}

describe_fit <- function(fit) {
  task <- if (fit$outcome$kind == "classes") "Classification" else "Regression"
  weights <- count_of(sum(layer_table(fit$graph)$weights), "weight")
  c(paste("<tnr_fit>", task, "network with", weights), format_fields(
    Outcome = describe_outcome(fit$outcome),
    Predictors = describe_predictors(fit$predictors),
    Trained = describe_epochs(fit)
  ))
}

describe_outcome <- function(outcome) {
  if (outcome$kind == "classes") {
    classes <- paste0(outcome$width, " classes (", enumerate(outcome$levels, most = 5), ")")
    return(toString(c(outcome$label, classes)))
  }
  names <- if (is.null(outcome$names)) outcome$label else outcome$names
  if (is.null(names)) count_of(outcome$width, "number") else enumerate(names, most = 5)
}

describe_predictors <- function(predictors) {
  names <- if (predictors$kind == "table") names(predictors$expressions) else predictors$columns
  if (is.null(names)) describe_shape(c(NA, predictors$shape)) else enumerate(names, most = 5)
}

describe_epochs <- function(fit) {
  paste0(
    count_of(nrow(fit$history), "epoch"),
    switch(fit$ending, epochs = "", patience = ", stopped early", interrupt = ", interrupted"),
    if (fit$rows[["validation"]] > 0 && fit$epoch > 0) paste("; kept the best, epoch", fit$epoch)
  )
}

describe_settings <- function(fit) {
  settings <- fit$settings
  schedule <- if (settings$schedule == "one_cycle") ", with a rising, then falling rate"
  format_fields(
    Loss = settings$loss,
    Optimizer = paste0(format(settings$optimizer), schedule),
    Batches = paste0(count_of(settings$batch_size, "row"), ", on ", fit$device),
    Scaling = if (is.null(fit$predictors$scale)) "none" else "numbers are standardised"
  )
}

# A row for training and one for validation, at the epoch that was kept.
kept_metrics <- function(fit) {
  prefixes <- c(training = "", validation = "validation_")[fit$rows > 0 & fit$epoch > 0]
  metrics <- data.frame(rows = fit$rows[names(prefixes)])
  for (measure in intersect(c("loss", "accuracy"), names(fit$history))) {
    metrics[[measure]] <- as.double(fit$history[fit$epoch, sprintf("%s%s", prefixes, measure)])
  }
  if (fit$settings$loss == "squared" && fit$outcome$width == 1) {
    metrics$rmse <- sqrt(metrics$loss) * c(fit$outcome$scale, 1)[1]
  }
  metrics
}

format_metrics <- function(metrics) {
  if (nrow(metrics) == 0) {
    return(character())
  }
  titles <- c(rows = "Rows", loss = "Loss", accuracy = "Accuracy", rmse = "RMSE")
  columns <- lapply(names(metrics), function(name) {
    values <- metrics[[name]]
    cells <- if (name == "rows") format_count(values) else format(values, digits = 3)
    format(c(titles[[name]], cells), justify = "right")
  })
  c("", do.call(paste, c(list(format(c("", rownames(metrics)))), columns, sep = "  ")))
}
