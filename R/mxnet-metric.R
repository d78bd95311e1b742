#' MXNet's metrics
#'
#' A metric scores a model during training. Give it as the `eval.metric` of
#' [mx.model.FeedForward.create()], without brackets: `eval.metric = mx.metric.accuracy`. It is
#' computed for each batch, and the mean over the batches is reported. So `rmse` is the mean of the
#' batches' RMSEs, which can differ from the RMSE of all the data.
#'
#' | Metric | For each batch |
#' |---|---|
#' | `accuracy`, `top_k_accuracy` | The fraction of labels ranked first, or in the top 5 |
#' | `mse`, `rmse`, `mae` | The mean squared error, its root, and the mean absolute error |
#' | `rmsle` | `rmse` after `log1p()` |
#' | `logloss`, `logistic_acc` | For labels 0 and 1: log loss, and the accuracy of `pred > 0.5` |
#' | `Perplexity` | `exp()` of the mean negative log probability of the labels other than -1 |
#'
#' Make your own metric with `mx.metric.custom()`. MXNet passed R arrays to `feval` up to version
#' 1.1, and NDArrays after that. Functions written for either work here: tnr tries R arrays first
#' and NDArrays if that fails, and then keeps to the kind that worked.
#'
#' @param name The name that training prints.
#' @param feval A `function(label, pred)` that gives one number for a batch. Samples are on the last
#'   dimension of both, and classes count from 0.
#' @return A list of class `mx.metric`, with three functions that keep a running total called the
#'   state. `init()` returns an empty state, `update(label, pred, state)` adds a batch to it, and
#'   `get(state)` returns a list of the metric's `name` and `value`.
#' @format NULL
#' @examples
#' worst <- mx.metric.custom("worst", function(label, pred) max(abs(label - pred)))
#' state <- worst$update(mx.nd.array(c(1, 2)), mx.nd.array(c(1.5, 4)), worst$init())
#' worst$get(state)
#' @name mxnet-metrics
#' @export
mx.metric.custom <- function(name, feval) {
  mx_check_string(check_given(name), "name")
  if (!is.function(check_given(feval))) stop_argument("feval", "a function(label, pred)", feval)
  forms <- list("R arrays" = mx_plain_array, NDArrays = mx_metric_ndarray)
  mx_metric(name, function(label, pred) {
    faults <- character()
    for (form in names(forms)) {
      trial <- mx_try_metric(feval, forms[[form]](label), forms[[form]](pred))
      if (is.null(trial$fault)) {
        forms <<- forms[union(form, names(forms))]
        for (held in trial$warnings) warning(held)
        return(trial$value)
      }
      faults[[form]] <- trial$fault
    }
    stop_tnr(
      "argument", "The metric `", name, "` failed.\n",
      paste0("On ", names(faults), ": ", faults, collapse = "\n"),
      fix = "`feval(label, pred)` must give one number for a batch."
    )
  })
}

# list(value, warnings), or list(fault). Warnings wait, since a failed try's are of no use.
mx_try_metric <- function(feval, label, pred) {
  warnings <- list()
  hold <- function(w) {
    warnings <<- c(warnings, list(w))
    tryInvokeRestart("muffleWarning")
  }
  tryCatch(
    {
      value <- withCallingHandlers(feval(label, pred), warning = hold)
      if (is.mx.ndarray(value)) value <- mx_r_array(value)
      if (length(value) == 1 && (is.numeric(value) || is.logical(value))) {
        list(value = as.double(value), warnings = warnings)
      } else {
        list(fault = paste0("it gave ", describe_value(value), "."))
      }
    },
    error = function(e) list(fault = conditionMessage(e))
  )
}

mx_metric_ndarray <- function(x) if (is.mx.ndarray(x)) x else mx.nd.array(mx_plain_array(x))

# The state is the number of batches, then the sum of their scores.
mx_metric <- function(name, score) {
  structure(class = "mx.metric", list(
    init = function() c(0, 0),
    update = function(label, pred, state) {
      mx_check_scored(label, "label")
      mx_check_scored(pred, "pred")
      c(state[[1]] + 1, state[[2]] + score(label, pred))
    },
    get = function(state) list(name = name, value = state[[2]] / state[[1]])
  ))
}

mx_check_scored <- function(x, name) {
  is_array <- is.mx.ndarray(x) || is_tensor(x) || is.numeric(x) || is.logical(x)
  if (!is_array) stop_argument(name, "an NDArray", x)
}

#' @export
print.mx.metric <- function(x, ...) {
  cat("MXNet metric ", x$get(x$init())$name, "\n", sep = "")
  invisible(x)
}

# `score` gets two vectors of one length.
mx_paired_metric <- function(name, score) {
  mx_metric(name, function(label, pred) {
    label <- mx_plain_array(label)
    pred <- mx_plain_array(pred)
    if (length(label) != length(pred)) {
      mx_stop_metric_shapes(name, "one output for each label", label, pred)
    }
    score(as.vector(label), as.vector(pred))
  })
}

# `score` gets the labels, and a matrix with a row for each label and a column for each class.
mx_class_metric <- function(name, score) {
  mx_metric(name, function(label, pred) {
    label <- mx_plain_array(label)
    pred <- as.array(mx_plain_array(pred))
    # Classes are on MXNet's axis 1.
    axis <- length(dim(pred)) - 1
    if (axis < 1 || length(label) * dim(pred)[axis] != length(pred)) {
      mx_stop_metric_shapes(name, "one class number for each set of scores", label, pred)
    }
    scores <- aperm(pred, c(seq_len(axis + 1)[-axis], axis))
    dim(scores) <- c(length(label), dim(pred)[axis])
    score(as.vector(label), scores)
  })
}

mx_stop_metric_shapes <- function(name, needs, label, pred) {
  shape <- function(x) describe_shape(dim(as.array(x)))
  stop_tnr(
    "shape", "The metric `", name, "` needs ", needs, ", but the labels are ", shape(label),
    " and the outputs are ", shape(pred), ".",
    fix = "Choose a metric that suits the network, or write one with mx.metric.custom()."
  )
}

# Labels out of range take the nearest class, as in MXNet's `pick`.
mx_label_scores <- function(label, scores) {
  scores[cbind(seq_along(label), pmin(pmax(label, 0), ncol(scores) - 1) + 1)]
}

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.accuracy <- mx_class_metric("accuracy", function(label, scores) {
  # A network that has diverged is wrong, not missing.
  sum(label == max.col(scores, "first") - 1, na.rm = TRUE) / length(label)
})

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.top_k_accuracy <- mx_class_metric("top_k_accuracy", function(label, scores) {
  own <- mx_label_scores(label, scores)
  ahead <- rowSums(scores > own | scores == own & col(scores) <= label)
  sum(ahead < 5 & label %in% (seq_len(ncol(scores)) - 1), na.rm = TRUE) / length(label)
})

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.mse <- mx_paired_metric("mse", function(label, pred) mean((label - pred)^2))

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.rmse <- mx_paired_metric("rmse", function(label, pred) sqrt(mean((label - pred)^2)))

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.mae <- mx_paired_metric("mae", function(label, pred) mean(abs(label - pred)))

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.rmsle <- mx_paired_metric("rmsle", function(label, pred) {
  if (any(c(label, pred) < -1, na.rm = TRUE)) NaN else sqrt(mean((log1p(label) - log1p(pred))^2))
})

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.logloss <- mx_paired_metric("logloss", function(label, pred) {
  pred <- pmin(pmax(pred, 1e-15), 1 - 1e-15)
  -mean(label * log(pred) + (1 - label) * log1p(-pred))
})

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.logistic_acc <- mx_paired_metric("accuracy", function(label, pred) {
  sum(label == (pred > 0.5), na.rm = TRUE) / length(label)
})

#' @rdname mxnet-metrics
#' @format NULL
#' @export
mx.metric.Perplexity <- mx_class_metric("Perplexity", function(label, scores) {
  exp(-mean(log(mx_label_scores(label, scores)[label != -1])))
})
