# The time of each workload with more threads than cores, over its time with a thread a core.

source("workloads.R")
source("measure.R")

cores <- tnr::tnr_threads()
counts <- cores * c(2, 32)
best_of_three <- function(name, threads) min(replicate(3, measure_tnr(name, threads)$seconds))

cat(sprintf("%-9s %s\n", "workload", paste(sprintf("%4d threads", counts), collapse = " ")))
for (name in names(workloads)) {
  ratios <- vapply(counts, best_of_three, 0, name = name) / best_of_three(name, cores)
  cat(sprintf("%-9s %s\n", name, paste(sprintf("%12.2f", ratios), collapse = " ")))
}
