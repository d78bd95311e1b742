# Tells the user how a fit is going. A quiet fit never loads cli. The bar ends with the `frame` at
# the latest.
progress_callback <- function(frame) {
  bar <- NULL
  close <- function(run) if (!is.null(bar)) cli::cli_progress_done(bar, .envir = frame)
  new_callback(
    start = function(run) {
      bar <<- cli::cli_progress_bar(
        total = 100, auto_terminate = FALSE, .envir = frame,
        format = progress_format(cli::console_width()), status = "Starting"
      )
    },
    steps = function(run, epoch, share) {
      epochs <- run$fit$settings$epochs
      cli::cli_progress_update(
        id = bar, set = 100 * (epoch - 1 + if (is.na(share)) 0 else min(share, 1)) / epochs,
        status = sprintf("Epoch %d/%d | loss %.3g", epoch, epochs, run$loss), .envir = frame
      )
    },
    stop = close,
    finish = function(run, fit) {
      close(run)
      inform("Trained for ", describe_epochs(fit), ".")
    }
  )
}

# A console cuts off the end of a long line, so the figures come first. cli's bar needs 32 columns.
progress_format <- function(width) {
  progress <- if (width >= 84) "{cli::pb_bar}" else "{cli::pb_percent}"
  paste("{cli::pb_status} | up to {cli::pb_eta} left |", progress)
}
