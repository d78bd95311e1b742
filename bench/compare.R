# Prints the table of bench/run. Every measurement runs in a fresh process, one at a time.

source("workloads.R")
source("fashion.R")
source("measure.R")

print_header <- function() {
  cpu <- grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)[1]
  torch <- output_of(python, c("-c", "import torch; print(torch.__version__)"))
  cat(sub(".*: ", "", cpu), ", ", tnr::tnr_devices()$name[1], "\n", sep = "")
  cat("tnr ", format(packageVersion("tnr")), ", PyTorch ", torch, "\n", sep = "")
  cat("The ratio is PyTorch's time over tnr's: above 1, tnr is faster.\n\n")
  cat(sprintf("%17s %17s %7s %17s %17s\n", "", "seconds an epoch", "", "GFLOP/s", "peak MB"))
  cat(sprintf(
    "%-9s %7s %8s %8s %7s %8s %8s %8s %8s\n",
    "workload", "threads", "tnr", "PyTorch", "ratio", "tnr", "PyTorch", "tnr", "PyTorch"
  ))
}

print_comparison <- function(name, threads, shape, gflop) {
  tnr <- measure_tnr(name, threads)
  peer <- measure_peer(name, threads, has_images = length(shape) == 3)
  cat(sprintf(
    "%-9s %7d %8.3f %8.3f %7.2f %8.1f %8.1f %8.0f %8.0f\n",
    name, threads, tnr$seconds, peer$seconds, peer$seconds / tnr$seconds,
    gflop / tnr$seconds, gflop / peer$seconds, tnr$bytes / 1e6, peer$bytes / 1e6
  ))
}

chosen <- commandArgs(trailingOnly = TRUE)
if (length(chosen) == 0) chosen <- names(workloads)
known <- c(names(workloads), "fashion")
if (!all(chosen %in% known)) stop("Choose among: ", toString(known), ".", call. = FALSE)

timed <- setdiff(chosen, "fashion")
if (length(timed) > 0) print_header()
for (name in timed) {
  workload <- workloads[[name]]
  for (threads in 1:2) print_comparison(name, threads, workload$shape, workload_gflop(workload))
}
if ("fashion" %in% chosen) {
  check_fashion(function(images, labels) fit_workload(workloads$lenet, images, labels, epochs = 3))
}
