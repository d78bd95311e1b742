# What a fit remembers of the rows that it was trained on. It never holds their predictors.

# `rows` are those of `x` and `y` that were used, or NULL for all. `keep` is TRUE, FALSE or NULL.
keep_fitted <- function(fit, x, y, rows, keep) {
  total <- NROW(y)
  fit$nobs <- if (is.null(rows)) total else length(rows)
  fit$response <- if (inherits(x, "tnr_variables")) slim_response(x)
  fit$fitted <- NULL
  if (!(if (is.null(keep)) is_worth_keeping(fit, x) else check_flag(keep, "keep_fitted"))) {
    return(fit)
  }
  # Training has succeeded, so nothing here may cost the user the fit.
  values <- tryCatch(predict_training_rows(fit, x, rows), tnr_error = function(e) {
    warn_tnr("data", "The fitted values could not be kept. ", conditionMessage(e))
    NULL
  })
  if (is.null(values)) {
    return(fit)
  }
  fit$fitted <- list(
    values = values, outcome = if (is.null(rows)) y else take_rows(y, rows), rows = rows,
    total = total, names = text_row_names(if (inherits(x, "tnr_variables")) x$data else x)
  )
  fit
}

# The left of the formula, with the user's functions and constants that it needs, but no data.
slim_response <- function(variables) {
  response <- variables$response
  if (is.null(response)) {
    return(NULL)
  }
  scope <- slim_scope(list(response$expression), names(variables$data), response$env)
  scope$objects <- Filter(function(x) is.function(x) || NROW(x) == 1, scope$objects)
  list(expression = response$expression, scope = scope)
}

is_worth_keeping <- function(fit, x) {
  if (as.double(fit$nobs) * fit$outcome$width > 2e7 || inherits(x, "tnr_images")) {
    return(FALSE)
  }
  # An epoch costs about three passes, so from 17 epochs one more pass is under 2% of the work.
  inherits(x, "tnr_variables") || nrow(fit$history) >= 17 ||
    operations_per_row(fit$graph) * fit$nobs * max(fit[["members"]], 1) < 2e9
}

# A matrix of numbers or probabilities. It is made a part at a time, while training's copy of the
# data is still in memory.
predict_training_rows <- function(fit, x, rows) {
  if (inherits(x, "tnr_variables")) x <- x$data[predictor_columns(fit)]
  if (is.null(rows)) rows <- seq_len(fit$nobs)
  on.exit(forget_predictor(fit))
  parts <- lapply(split_evenly(rows, max(1, 2^22 %/% prod(fit$predictors$shape))), function(part) {
    # tnr_fit() has already said what there is to say about these rows.
    suppressWarnings(predict_matrix(fit, take_observations(x, part), fit$device))
  })
  do.call(rbind, parts)
}

predictor_columns <- function(fit) fit$predictors$columns

split_evenly <- function(x, most) {
  lapply(seq(1, length(x), by = most), function(from) x[from:min(from + most - 1, length(x))])
}

take_observations <- function(x, rows) {
  if (is.data.frame(x)) {
    columns <- lapply(x, take_rows, rows)
    return(structure(columns, class = "data.frame", row.names = .set_row_names(length(rows))))
  }
  do.call(`[`, c(list(x, rows), rep(TRUE, length(dim(x)) - 1), drop = FALSE))
}

# Probabilities for classes, and else the predictions, always as a matrix without row names.
predict_matrix <- function(fit, data, device = "auto") {
  type <- if (fit$outcome$kind == "classes") "prob" else "response"
  values <- as.matrix(predict(fit, data, type = type, device = device))
  rownames(values) <- NULL
  values
}

# A finished fit leaves no memory taken on its device.
forget_predictor <- function(fit) {
  entries <- predictor_cache$entries
  is_own <- vapply(entries, function(entry) identical(entry$key[[2]], fit$weights), NA)
  predictor_cache$entries <- entries[!is_own]
  for (entry in entries[is_own]) engine_release(entry$predictor)
}

#' Fitted values and residuals
#'
#' A fit does not keep its predictors. It does keep its predictions for the rows that it was given,
#' validation rows included, and their outcomes: by default for a data frame, and for other data in
#' memory where that adds little time. `keep_fitted = TRUE` or `FALSE` in [tnr_fit()] decides it for
#' any data. A network can follow its training rows closely, so judge it on other rows.
#'
#' @param object The result of [tnr_fit()].
#' @param type `"response"` for classes or numbers, or for classification `"prob"`.
#' @param ... Not used.
#' @return `fitted()` gives what [predict()][predict.tnr_fit] would for those rows. `residuals()`
#'   gives the outcome minus that; for classes it is a matrix of 1 for the observed class and 0 for
#'   the others, minus the probabilities. Rows that were left out are absent, or `NA` after
#'   `na.action = na.exclude`. `nobs()` counts the rows that were not left out.
#' @examples
#' fit <- tnr_fit(mpg ~ wt + hp, mtcars, epochs = 20)
#' head(fitted(fit))
#' plot(fitted(fit), residuals(fit))
#' @importFrom stats fitted residuals nobs
#' @export
fitted.tnr_fit <- function(object, type = "response", ...) {
  check_no_dots("fitted()", "type", ...)
  values <- kept_rows(check_fit(object, "object"))$values
  check_prediction_type(type, object$outcome)
  is_class <- object$outcome$kind == "classes" && type != "prob"
  like_training_rows(object, if (is_class) likeliest_class(object$outcome, values) else values)
}

#' @rdname fitted.tnr_fit
#' @export
residuals.tnr_fit <- function(object, ...) {
  check_no_dots("residuals()", "object", ...)
  kept <- kept_rows(check_fit(object, "object"))
  like_training_rows(object, residual_matrix(kept$values, kept$outcome))
}

#' @rdname fitted.tnr_fit
#' @export
nobs.tnr_fit <- function(object, ...) {
  as.integer(c(check_fit(object, "object")[["nobs"]], sum(object$rows))[1])
}

kept_rows <- function(fit, instead = "Use predict(fit, data)") {
  if (is.null(fit[["fitted"]])) {
    stop_tnr(
      "argument", "This fit did not keep its fitted values.",
      fix = paste0(instead, ", or fit again with `keep_fitted = TRUE`.")
    )
  }
  fit[["fitted"]]
}

likeliest_class <- function(spec, probabilities) {
  class <- c(if (spec$ordered) "ordered", "factor")
  structure(max.col(probabilities, ties.method = "first"), levels = spec$levels, class = class)
}

# One outcome is recycled over its quantiles.
residual_matrix <- function(values, outcome) {
  if (is.factor(outcome)) outcome <- outer(as.character(outcome), colnames(values), "==")
  as.vector(outcome) - values
}

# Names the rows of `values` as predict() would, and pads them as na.exclude() asks.
like_training_rows <- function(fit, values) {
  kept <- fit[["fitted"]]
  names <- kept$names
  if (NCOL(values) == 1 && is.matrix(values)) values <- values[, 1]
  if (!is.null(kept$rows)) {
    if (inherits(fit[["na.action"]], "exclude")) {
      values <- take_rows(values, match(seq_len(kept$total), kept$rows))
    } else {
      names <- names[kept$rows]
    }
  }
  if (is.matrix(values)) rownames(values) <- names else names(values) <- names
  values
}
