# Notices a fit that has learned nothing from its predictors.

# Whether the predictions for the rows of `source` vary by under 1% of what the outcome does. A fit
# of a few steps has only not started yet.
has_collapsed <- function(fit, source) {
  steps <- nrow(fit$history) * ceiling(fit$rows[["training"]] / fit$settings$batch_size)
  values <- if (isTRUE(steps >= 10)) some_predictions(fit, source)
  if (NROW(values) < 10) {
    return(FALSE)
  }
  spread <- outcome_spread(take_given(source$y, source$rows))
  any(spread > 0) && all(engine_moments(values)$sd <= 0.01 * spread | spread == 0)
}

# The fitted values, or else those of a sample of this process's rows.
some_predictions <- function(fit, source) {
  rows <- if (is.null(source$shard)) source$rows else source$shard$rows
  if (is.null(rows)) rows <- seq_len(NROW(source$y))
  if (!is.null(fit[["fitted"]]) || length(rows) == 0) {
    return(fit[["fitted"]]$values)
  }
  most <- clamp(2^22 %/% max(observation_size(fit$predictors), fit$outcome$width), 16, 1000)
  rows <- rows[unique(round(seq(1, length(rows), length.out = most)))]
  tryCatch(predict_training_rows(fit, as_new_data(source$x), rows), tnr_error = function(e) NULL)
}

# A deviation for each column, which outliers do not inflate; or that of a class's indicator.
outcome_spread <- function(y) {
  if (is.factor(y)) {
    shares <- tabulate(y, nlevels(y)) / length(y)
    return(sqrt(max(shares * (1 - shares))))
  }
  spread <- engine_moments(y)$sd
  if (ncol(y) > 100) {
    return(spread)
  }
  quartiles <- apply(y, 2, stats::IQR)
  ifelse(quartiles > 0, pmin(spread, quartiles), spread)
}

warn_collapsed <- function(fit) {
  lower <- sprintf("tnr_%s(lr = %g)", fit$settings$optimizer$kind, fit$settings$optimizer$lr / 10)
  warn_tnr(
    "collapsed", "The fit predicts nearly the same for every row.",
    fix = c(
      "Either the predictors say nothing about the outcome, or training failed.",
      if (!is_scaled(fit)) "Numbers far from zero need scaling: try `scale = \"auto\"`.",
      if (!has_table_model(fit)) paste0("Try more `epochs`, or `optimizer = ", lower, "`.")
    )
  )
}
