#' Predict from a fitted network
#'
#' @param object The result of [tnr_fit()].
#' @param newdata Predictors like those used in training. Columns are matched by name, so their
#'   order and any extra ones do not matter. An array keeps its first axis even for one
#'   observation: use `drop = FALSE`.
#' @param type `"response"` gives values like the outcome's: classes or numbers. For classification
#'   there are also `"class"`, which is the same, and `"prob"`.
#' @param ... Not used. Anything here is an error.
#' @inheritParams tnr_fit
#' @return One result for each row of `newdata`, in order: a factor with the training levels, a
#'   matrix of probabilities with a column for each class, a numeric vector, or a matrix with a
#'   column for each outcome. Row names that are text, not numbers, are kept.
#' @examples
#' fit <- tnr_fit(Species ~ ., iris, epochs = 30)
#' predict(fit, iris[c(1, 51, 101), ])
#' predict(fit, iris[1, ], type = "prob")
#' @importFrom stats predict
#' @export
predict.tnr_fit <- function(object, newdata, type = "response", ..., device = "auto") {
  check_no_dots("predict()", c("newdata", "type", "device"), ...)
  check_fit(object, "object")
  check_prediction_type(type, object$outcome)
  if (missing(newdata) || is.null(newdata)) {
    stop_tnr(
      "argument", "predict() needs `newdata`, since a fit does not keep its training data.",
      fix = "For example: predict(fit, my_data)."
    )
  }
  x <- encode_predictors(object$predictors, newdata, "`newdata`")
  device <- resolve_device(device, operations_per_row(object$graph) * nrow(x))
  decode_outcome(object$outcome, network_scores(object, x, device), type, text_row_names(newdata))
}

# Row numbers are left out: they would name the results of d[5, ] but not those of d.
text_row_names <- function(data) {
  names <- if (is.data.frame(data)) {
    attr(data, "row.names")
  } else if (is.atomic(data)) {
    if (is.null(dim(data))) names(data) else rownames(data)
  }
  if (is.character(names) && length(names) > 0) names
}

check_prediction_type <- function(type, outcome) {
  check_choice(type, "type", c("response", "class", "prob"))
  if (type != "response" && outcome$kind != "classes") {
    stop_tnr(
      "argument", "`type = \"", type, "\"` is for classification, but this fit predicts numbers.",
      fix = "Leave `type` out. To predict classes, fit with factor() around the outcome."
    )
  }
}

network_scores <- function(fit, x, device) {
  if (nrow(x) == 0) {
    return(matrix(0, 0, fit$outcome$width))
  }
  data <- list(predictor_tensor(fit$predictors, x, NULL))
  # Batches of the training size are known to fit in memory. Small observations can go in larger.
  batch_size <- max(fit$settings$batch_size, min(256, 2^16 %/% prod(fit$predictors$shape)))
  scores <- engine_array(engine_predict(cached_predictor(fit, device), data, batch_size)[[1]])
  if (!is.finite(sum(scores))) {
    rows <- which(!is.finite(rowSums(scores)))
    stop_tnr(
      "data", "The network's output is not finite for ", count_of(length(rows), "row"),
      " of `newdata`, starting with row ", rows[1], ".",
      fix = "Look there for values far outside the range of the training data."
    )
  }
  scores
}

# The predictors of the last few fits, latest first, so that a loop over single rows plans the
# network once. An entry is found by the graph and weights themselves, so it cannot go stale; the
# comparison is instant when they are the same R objects.
predictor_cache <- new.env(parent = emptyenv())
predictors_kept <- 4

cached_predictor <- function(fit, device) {
  key <- list(device, fit$weights, fit$graph)
  entries <- predictor_cache$entries
  place <- Position(function(entry) identical(entry$key, key), entries)
  if (is.na(place)) {
    predictor <- engine_predictor(engine_model(fit), device)
  } else {
    predictor <- entries[[place]]$predictor
    entries[[place]] <- NULL
  }
  entries <- c(list(list(key = key, predictor = predictor)), entries)
  kept <- seq_along(entries) <= predictors_kept
  predictor_cache$entries <- entries[kept]
  for (entry in entries[!kept]) engine_release(entry$predictor)
  predictor
}
