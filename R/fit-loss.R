# Losses and metrics, as symbols with one number an observation.

# Each turns the residuals into a loss for each outcome.
regression_losses <- list(
  squared = function(residual) engine_apply("square", list(residual)),
  absolute = function(residual) engine_apply("abs", list(residual)),
  huber = function(residual) engine_apply("huber", list(residual), list(delta = 1))
)

choose_loss <- function(loss, outcome) {
  has_classes <- outcome$kind == "classes"
  if (is.null(loss)) {
    return(if (has_classes) "cross_entropy" else "squared")
  }
  check_choice(loss, "loss", c(names(regression_losses), "cross_entropy"))
  if (has_classes && loss != "cross_entropy") {
    stop_tnr(
      "argument", "The \"", loss, "\" loss is for numbers, but the outcome has classes.",
      fix = "Leave `loss` out, or give a numeric outcome."
    )
  }
  if (!has_classes && loss == "cross_entropy") {
    stop_tnr(
      "argument", "The \"cross_entropy\" loss is for classes, but the outcome is numeric.",
      fix = "If its numbers stand for classes, convert it with factor()."
    )
  }
  loss
}

# A named list: the loss, then the metrics. The names become columns of the history.
measure_symbols <- function(loss, scores, outcome) {
  if (loss != "cross_entropy") {
    losses <- regression_losses[[loss]](engine_apply("subtract", list(scores, outcome)))
    return(list(loss = engine_apply("mean", list(losses), list(axes = 2))))
  }
  hits <- engine_apply("equal", list(engine_apply("argmax", list(scores), list(axis = 2)), outcome))
  list(
    loss = engine_apply("cross_entropy", list(scores, outcome))[[1]],
    accuracy = engine_apply("cast", list(hits), list(dtype = "float32"))
  )
}
