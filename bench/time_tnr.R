# Usage: Rscript time_tnr.R WORKLOAD THREADS
# Prints the whole tnr_fit() call's seconds divided by its epochs, then the peak memory in bytes.

source("workloads.R")
arguments <- commandArgs(trailingOnly = TRUE)
workload <- workloads[[arguments[1]]]
tnr::tnr_threads(as.integer(arguments[2]))

set.seed(1)
x <- rnorm(workload$rows * prod(workload$shape))
dim(x) <- c(workload$rows, workload$shape)
classes <- seq_len(dim(workload_network(workload))[2])
y <- factor(sample(classes, workload$rows, replace = TRUE), classes)
run <- fit_workload(workload, x, y)

peak <- grep("^VmHWM:", readLines("/proc/self/status"), value = TRUE)
cat(run$seconds / nrow(run$fit$history), 1024 * as.double(gsub("\\D", "", peak)), "\n")
