# Prints the table of bench/run. Every measurement runs in a fresh process, one at a time.

source("workloads.R")
source("fashion.R")

python <- Sys.getenv("TNR_PYTHON")

output_of <- function(command, arguments, env = character()) {
  output <- suppressWarnings(system2(command, shQuote(arguments), stdout = TRUE, env = env))
  if (!is.null(attr(output, "status"))) {
    stop("This failed: ", paste(c(command, arguments), collapse = " "), call. = FALSE)
  }
  output[length(output)]
}

measure <- function(command, script, name, threads, ...) {
  limits <- paste0(c("OMP_NUM_THREADS=", "MKL_NUM_THREADS="), threads)
  output <- output_of(command, c(script, name, threads, ...), limits)
  scan(text = output, what = list(seconds = 0, bytes = 0), quiet = TRUE)
}

# Images are tried in both of PyTorch's memory layouts, and the faster one counts.
measure_peer <- function(name, threads, shape) {
  layouts <- c("channels_first", if (length(shape) == 3) "channels_last")
  runs <- lapply(layouts, function(layout) measure(python, "time_torch.py", name, threads, layout))
  runs[[which.min(vapply(runs, `[[`, 0, "seconds"))]]
}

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
  tnr <- measure(file.path(R.home("bin"), "Rscript"), "time_tnr.R", name, threads)
  peer <- measure_peer(name, threads, shape)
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
