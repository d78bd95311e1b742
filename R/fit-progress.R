# Tells the user how a fit is going. Returns the functions update(epoch, share, loss), close() and
# report(fit); `share` is how much of the epoch is done, or NA. A quiet fit never loads cli. The bar
# ends with the caller's frame at the latest.
start_progress <- function(verbose, epochs, frame = parent.frame()) {
  if (!verbose || isTRUE(getOption("knitr.in.progress"))) {
    quiet <- function(...) invisible()
    return(list(update = quiet, close = quiet, report = quiet))
  }
  bar <- cli::cli_progress_bar(
    total = 100, auto_terminate = FALSE, .envir = frame,
    format = "{cli::pb_bar} up to {cli::pb_eta} left | {cli::pb_status}", status = "starting"
  )
  list(
    update = function(epoch, share, loss) {
      cli::cli_progress_update(
        id = bar, set = 100 * (epoch - 1 + if (is.na(share)) 0 else min(share, 1)) / epochs,
        status = sprintf("epoch %d/%d | loss %.3g", epoch, epochs, loss), .envir = frame
      )
    },
    close = function() cli::cli_progress_done(bar, .envir = frame),
    report = function(fit) {
      cli::cli_progress_done(bar, .envir = frame)
      message("Trained for ", describe_epochs(fit), ".")
    }
  )
}
