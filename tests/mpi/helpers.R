# For the checks that start jobs.

failures <- 0
check <- function(name, passed, detail = NULL) {
  cat(if (isTRUE(passed)) "ok    " else "FAILED", name, detail, "\n")
  failures <<- failures + !isTRUE(passed)
}

distance <- function(a, b) max(abs(unlist(tnr_weights(a)) - unlist(tnr_weights(b))))

# Runs Rscript with `arguments` on `size` ranks. `flags` are mpirun's, and `prefix` starts mpirun.
run_ranks <- function(size, arguments, flags = NULL, prefix = NULL, seconds = 120) {
  Sys.setenv(OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1)
  command <- c(
    "--kill-after", 10, seconds, prefix, "mpirun", "--oversubscribe", "--bind-to", "none", flags,
    "-n", size, file.path(R.home("bin"), "Rscript"), arguments
  )
  output <- suppressWarnings(system2("timeout", shQuote(command), stdout = TRUE, stderr = TRUE))
  list(output = c(output), status = c(attr(output, "status"), 0)[1], ended = Sys.time())
}

transcript <- function(job) paste0("\n    ", c(paste("status", job$status), job$output))
