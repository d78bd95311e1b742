# Checks that a fault in one rank ends the whole job within 30 s, and that a restart resumes from
# the last checkpoint. It starts the jobs itself: Rscript tests/mpi/check-failures.R

library(tnr)
here <- dirname(normalizePath(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))))
cases_file <- file.path(here, "agreement-cases.R")
source(cases_file)
source(file.path(here, "helpers.R"))
# nolint start: object_usage_linter. lintr does not follow source().

# `when` is relative to tnr_fit(). "during" is after the third epoch, before its checkpoint.
faults <- utils::read.table(header = TRUE, text = "
  fault     when   rank size
  error     before 1    2
  error     before 0    3
  error     during 2    3
  error     after  1    2
  kill      during 1    2
  kill      during 0    3
  quit      before 1    2
  quit      during 0    2
  quit      during 2    3
  interrupt during 1    2
")

run_fault <- function(folder, size, fault = "none", when = "never", rank = 0) {
  dir.create(folder, showWarnings = FALSE)
  script <- file.path(here, "failures-job.R")
  run_ranks(size, c(script, cases_file, folder, fault, when, rank), seconds = 90)
}

is_running <- function(id) {
  status <- suppressWarnings(try(readLines(file.path("/proc", id, "status")), silent = TRUE))
  any(grepl("^State:\\s+[^ZX[:space:]]", status))
}

# mpirun may return just before the last process that it has killed is gone.
count_survivors <- function(folder) {
  ids <- unlist(lapply(list.files(folder, "^process-", full.names = TRUE), readLines))
  if (any(vapply(ids, is_running, NA))) Sys.sleep(2)
  sum(vapply(ids, is_running, NA))
}

check_ending <- function(name, job, folder, fault) {
  if (!file.exists(file.path(folder, "fault.rds"))) {
    return(check(name, FALSE, c("the job did not reach the fault", transcript(job))))
  }
  seconds <- as.double(job$ended) - as.double(readRDS(file.path(folder, "fault.rds")))
  wrong <- c(
    "it took too long" = seconds >= 30,
    "it reported success" = job$status == 0,
    "a rank is still running" = count_survivors(folder) > 0,
    "the message was lost" = fault == "error" && !any(grepl("a planted fault", job$output))
  )
  detail <- if (any(wrong)) c(toString(names(which(wrong))), transcript(job))
  check(name, !any(wrong), c(sprintf("(%.1f s)", seconds), detail))
}

check_result <- function(name, job, folder, size, epochs) {
  paths <- file.path(folder, sprintf("result-%d.rds", seq_len(size) - 1))
  if (job$status != 0 || !all(file.exists(paths))) {
    return(check(name, FALSE, transcript(job)))
  }
  results <- lapply(paths, readRDS)
  gap <- max(vapply(results, function(result) distance(result$fit, unbroken), 0))
  trained <- unique(lapply(results, `[[`, "epochs"))
  check(
    name, gap < 1e-4 && identical(trained, list(epochs)),
    sprintf("(epochs %s; weights within %.1e of one unbroken rank)", toString(trained), gap)
  )
}

set.seed(1)
unbroken <- resumable(NULL, tempfile(), FALSE)

for (case in split(faults, seq_len(nrow(faults)))) {
  folder <- tempfile("failure")
  name <- with(case, sprintf("%s on rank %d of %d, %s the fit,", fault, rank, size, when))
  job <- do.call(run_fault, c(folder, case))
  check_ending(paste(name, "ends the job"), job, folder, case$fault)
  if (case$when == "during") {
    check_result("  and a restart resumes", run_fault(folder, case$size), folder, case$size, 3:5)
  }
}

folder <- tempfile("failure")
job <- run_fault(folder, 2, "linger", "after")
check_result("rank 0 may work alone for over 30 s after the fit", job, folder, 2, 1:5)
quit(status = as.integer(failures > 0))
# nolint end
