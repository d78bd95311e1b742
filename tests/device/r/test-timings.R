# What a user waits for, on each device. The steps alone are timed in tests/device/benchmarks.cpp.

print_figure <- function(row, column, value) cat("figure fits", row, column, signif(value, 3), "\n")

test_that("whole fits of a table are timed", {
  cat("note R's CPU fits use tnr_threads(", tnr_threads(), ")\n", sep = "")
  compared <- c("gpu", "cpu")
  for (rows in sized(c(1000, 10000, 100000), 16)) {
    set.seed(1)
    table <- numeric_table(rows)
    # The first use of the GPU in a session also loads its libraries.
    is_first <- rows <= 1000
    for (column in c(if (is_first) "gpu_first", compared, "auto")) {
      device <- if (startsWith(column, "gpu")) "cuda" else column
      set.seed(2)
      seconds <- system.time(fit <- tnr_fit(y ~ ., table, epochs = sized(NULL, 1), device = device))
      row <- sprintf("rows_%d", rows)
      print_figure(row, column, seconds[["elapsed"]])
      if (column %in% compared) print_figure(row, paste0(column, "_epochs"), nrow(fit$history))
      if (column == "auto") cat("figure fits", row, "auto_took", fit$device, "\n")
      expect_true(all(is.finite(fit$history$loss)))
    }
  }
})
