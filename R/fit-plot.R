#' Plot the learning curves
#'
#' Draws the loss by epoch on the training and validation rows, and marks the epoch whose weights
#' were kept. A validation curve that turns upwards shows the network starting to overfit.
#'
#' @param x The result of [tnr_fit()].
#' @param metric `"loss"`, or for classification `"accuracy"`.
#' @param ... Passed to [graphics::matplot()], for example `main`, `ylim` or `log = "y"`.
#' @return `x`, invisibly.
#' @examples
#' fit <- tnr_fit(Species ~ ., iris, epochs = 60)
#' plot(fit)
#' plot(fit, metric = "accuracy")
#' @export
plot.tnr_fit <- function(x, metric = "loss", ...) {
  history <- check_fit(x, "x")$history
  check_choice(metric, "metric", intersect(c("loss", "accuracy"), names(history)))
  if (nrow(history) == 0) {
    stop_tnr("data", "There is no curve to plot: the fit was interrupted in its first epoch.")
  }
  curves <- history[intersect(c(metric, paste0("validation_", metric)), names(history))]
  style <- utils::modifyList(curve_style(x, metric), list(...))
  do.call(graphics::matplot, c(list(history$epoch, as.matrix(curves)), style))
  if (is.null(list(...)$xaxt)) {
    ticks <- unique(c(1, graphics::axTicks(1)))
    graphics::axis(1, at = ticks[ticks >= 1 & ticks == round(ticks)])
  }
  labels <- "Training"
  if (ncol(curves) == 2) {
    graphics::abline(v = x$epoch, col = "grey45", lty = "dotted")
    labels <- c(labels, "Validation", paste0("Epoch kept (", x$epoch, ")"))
  }
  graphics::legend(
    if (metric == "loss") "topright" else "bottomright", labels,
    col = c(rep_len(style$col, 2), "grey45"), lty = c(rep_len(style$lty, 2), 3),
    lwd = c(rep_len(style$lwd, 2), 1), bg = "white", box.col = "grey85", inset = 0.02
  )
  invisible(x)
}

# The blue and the orange stay distinct under colour blindness.
curve_style <- function(fit, metric) {
  scaled <- if (!is.null(fit$outcome$scale)) ", scaled outcome"
  loss <- paste0("Loss (", chartr("_", "-", fit$settings$loss), scaled, ")")
  list(
    type = if (nrow(fit$history) > 20) "l" else "o", pch = 16, lty = 1, lwd = 2,
    col = c("#0072B2", "#D55E00"), xaxt = "n", las = 1, bty = "l",
    xlab = "Epoch", ylab = if (metric == "loss") loss else "Accuracy"
  )
}
