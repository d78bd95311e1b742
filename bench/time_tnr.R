# Usage: Rscript time_tnr.R WORKLOAD THREADS
# WORKLOAD is a name in workloads.json, or a file of such workloads. Prints a line for each: the
# whole tnr_fit() call's seconds divided by its epochs, then the peak memory in bytes.

source("workloads.R")
arguments <- commandArgs(trailingOnly = TRUE)
chosen <- if (arguments[1] %in% names(workloads)) {
  workloads[arguments[1]]
} else {
  read_workloads(arguments[1])
}
tnr::tnr_threads(as.integer(arguments[2]))

set.seed(1)
for (workload in chosen) {
  x <- rnorm(workload$rows * prod(workload$shape))
  dim(x) <- c(workload$rows, workload$shape)
  classes <- seq_len(dim(workload_network(workload))[2])
  y <- factor(sample(classes, workload$rows, replace = TRUE), classes)
  run <- fit_workload(workload, x, y)

  peak <- grep("^VmHWM:", readLines("/proc/self/status"), value = TRUE)
  cat(run$seconds / nrow(run$fit$history), 1024 * as.double(gsub("\\D", "", peak)), "\n")
}
