# Runs in another R. Each epoch has many steps, so the interrupt comes in the middle of one.
endless_fit <- function(rows, units) {
  library(tnr)
  set.seed(1)
  x <- matrix(rnorm(rows * 8), rows)
  hidden <- function(x) tnr_dense(x, units, activation = "relu")
  fit <- function(epochs, ...) {
    tnr_fit(
      x, x[, 1], function(x) tnr_dense(hidden(hidden(x)), 1), ...,
      epochs = epochs, batch_size = 32, validation = 0, device = "cuda"
    )
  }
  announce <- function(...) cat("training\n")
  tryCatch(fit(1e5, callbacks = list(announce)), interrupt = function(condition) NULL)
  cat("interrupted\n")
  list(kept = predict(tnr_last_fit(), x, device = "cuda"), later = fit(1)$history$loss)
}

test_that("an interrupt stops a fit at once, keeps it, and leaves the GPU working", {
  child <- callr::r_bg(endless_fit, list(sized(1e5, 256), sized(2048, 8)))
  withr::defer(child$kill())
  says <- function(line, seconds) {
    deadline <- Sys.time() + seconds
    repeat {
      is_alive <- child$is_alive()
      if (line %in% child$read_output_lines()) return(TRUE)
      if (!is_alive || Sys.time() > deadline) return(FALSE)
      child$poll_io(50)
    }
  }
  if (!says("training", 90)) stop("The fit did not start. ", child$read_error())
  Sys.sleep(0.1)
  child$interrupt()
  expect(says("interrupted", sized(2, 10)), "the fit stops within two seconds")
  child$wait(60000)
  result <- child$get_result()
  expect_true(all(is.finite(result$kept)) && is.finite(result$later))
})
