# Usage: mpirun -n RANKS Rscript time_ranks.R WORKLOAD together|apart
# Prints the slowest rank's seconds a step, over the whole tnr_fit() call, then the bytes that a
# rank hands over to be summed in a step. Apart, each rank fits its share alone and nothing is sent.

source("workloads.R")
arguments <- commandArgs(trailingOnly = TRUE)
workload <- workloads[[arguments[1]]]
mpi <- tnr::tnr_mpi()
tnr::tnr_threads(1)
is_apart <- arguments[2] == "apart"
if (is_apart) {
  workload$rows <- workload$rows %/% mpi$size
  workload$batch_size <- workload$batch_size %/% mpi$size
}

set.seed(1)
x <- array(rnorm(workload$rows * prod(workload$shape)), c(workload$rows, workload$shape))
classes <- seq_len(dim(workload_network(workload))[2])
y <- factor(sample(classes, workload$rows, replace = TRUE), classes)

invisible(tnr:::group_gather(mpi, NULL)) # the ranks start together
run <- fit_workload(workload, x, y, distribute = if (!is_apart) mpi)
bytes <- tnr:::group_bytes(mpi)
seconds <- max(unlist(tnr:::group_gather(mpi, run$seconds)))
steps <- nrow(run$fit$history) * ceiling(workload$rows / workload$batch_size)
if (mpi$rank == 0) cat(seconds / steps, bytes / steps, "\n")
