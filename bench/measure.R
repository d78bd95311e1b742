# Runs the two timing scripts, each in a fresh process. `name` is what they take as a workload.

python <- Sys.getenv("TNR_PYTHON")

output_of <- function(command, arguments, env = character()) {
  output <- suppressWarnings(system2(command, shQuote(arguments), stdout = TRUE, env = env))
  if (!is.null(attr(output, "status"))) {
    stop("This failed: ", paste(c(command, arguments), collapse = " "), call. = FALSE)
  }
  output
}

measure <- function(command, script, name, threads, ...) {
  limits <- paste0(c("OMP_NUM_THREADS=", "MKL_NUM_THREADS="), threads)
  output <- output_of(command, c(script, name, threads, ...), limits)
  utils::read.table(text = output, col.names = c("seconds", "bytes"))
}

measure_tnr <- function(name, threads) {
  measure(file.path(R.home("bin"), "Rscript"), "time_tnr.R", name, threads)
}

# Images are tried in both of PyTorch's memory layouts, and the faster one counts.
measure_peer <- function(name, threads, has_images) {
  best <- measure(python, "time_torch.py", name, threads, "channels_first")
  if (has_images) {
    other <- measure(python, "time_torch.py", name, threads, "channels_last")
    faster <- other$seconds < best$seconds
    best[faster, ] <- other[faster, ]
  }
  best
}
