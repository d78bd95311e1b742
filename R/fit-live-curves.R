# Draws the learning curves of a long fit as they grow.

# A fit that ends sooner leaves the plot pane alone.
seconds_before_curves <- 5

wants_live_curves <- function() {
  !isFALSE(getOption("tnr.live_plot")) && grDevices::dev.interactive(orNone = TRUE)
}

live_curves_callback <- function(clock = function() proc.time()[["elapsed"]]) {
  start <- clock()
  due <- seconds_before_curves
  canvas <- NULL
  draw <- function(fit) {
    # Whatever the user's own callback has drawn stays, and a pane that is too small stays empty.
    is_free <- is.null(canvas) || identical(canvas, current_canvas())
    canvas <<- if (is_free) try_quietly(draw_curves(fit, is_again = !is.null(canvas)))
    due <<- if (is.null(canvas)) Inf else 1.05 * (clock() - start) + 1
  }
  new_callback(
    epoch_end = function(run) {
      if (length(run$records) > 1 && clock() - start >= due) {
        draw(replace(run$fit, "history", list(history_frame(run))))
      }
    },
    finish = function(run, fit) if (!is.null(canvas)) draw(fit)
  )
}

current_canvas <- function() {
  device <- grDevices::dev.cur()
  if (device > 1) c(device, graphics::par("usr"))
}

# It paints over the earlier curves, since a new page each time would fill the history of plots.
draw_curves <- function(fit, is_again) {
  grDevices::dev.hold()
  on.exit(grDevices::dev.flush())
  if (is_again) {
    x <- graphics::grconvertX(0:1, "nfc")
    y <- graphics::grconvertY(0:1, "nfc")
    paper <- sub("transparent", "white", graphics::par("bg"))
    graphics::rect(x[1], y[1], x[2], y[2], col = paper, border = NA, xpd = TRUE)
    graphics::par(new = TRUE)
  }
  plot(fit)
  current_canvas()
}
