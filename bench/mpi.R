# Two ranks of one thread beside one rank of one thread, with the same global batch. Two ranks that
# never talk show what the machine allows. Each time is the median of 15 fresh jobs.

source("workloads.R")
source("measure.R")
# nolint start: object_usage_linter. lintr does not follow source().

name <- c(commandArgs(trailingOnly = TRUE), "vgg")[1]
if (!name %in% names(workloads)) stop("The workloads are ", toString(names(workloads)), ".")
invisible(tnr::tnr_mpi()) # says what to install if tnr was built without MPI
Sys.setenv(OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1)

measure_ranks <- function(size, manner) {
  output <- output_of("timeout", c(
    600, "mpirun", "--oversubscribe", "--bind-to", "none", "-n", size,
    file.path(R.home("bin"), "Rscript"), "time_ranks.R", name, manner
  ))
  utils::read.table(text = output, col.names = c("seconds", "bytes"))
}

jobs <- data.frame(
  label = c("1 rank", "2 ranks", "2 ranks that never talk"),
  size = c(1, 2, 2), manner = c("together", "together", "apart")
)
rounds <- replicate(15, do.call(rbind, Map(measure_ranks, jobs$size, jobs$manner)), FALSE)
seconds <- vapply(rounds, `[[`, numeric(nrow(jobs)), "seconds")
typical <- apply(seconds, 1, stats::median)

cpu <- grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)[1]
cat(name, " on ", sub(".*: ", "", cpu), ", one thread a rank\n\n", sep = "")
cat(sprintf("%-24s %14s %15s %8s\n", "", "seconds a step", "range", "speed-up"))
cat(sep = "", sprintf(
  "%-24s %14.4f %7.4f-%7.4f %8.2f\n",
  jobs$label, typical, apply(seconds, 1, min), apply(seconds, 1, max), typical[1] / typical
))
cat("\nThe figures from which vignettes/mpi.Rmd projects:\n")
cat(sprintf(
  "measured <- list(rows = %d, bytes = %.0f, one_rank = %.4f, two_ranks = %.4f)\n",
  workloads[[name]]$batch_size, rounds[[1]]$bytes[2], typical[1], typical[2]
))
# nolint end
