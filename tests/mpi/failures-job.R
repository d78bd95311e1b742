# One rank of a job of check-failures.R: Rscript failures-job.R CASES_FILE FOLDER FAULT WHEN RANK
# The given rank meets the fault. FOLDER gets the time of that, the ranks' process ids and the fits.

library(tnr)
arguments <- as.list(setNames(commandArgs(TRUE), c("cases", "folder", "fault", "when", "rank")))
source(arguments$cases)
in_folder <- function(...) file.path(arguments$folder, paste0(...))
mpi <- tnr_mpi()
writeLines(as.character(Sys.getpid()), in_folder("process-", mpi$rank))

reach <- function(moment) {
  if (moment != arguments$when || mpi$rank != as.integer(arguments$rank)) {
    return()
  }
  saveRDS(Sys.time(), in_folder("fault.rds"))
  switch(arguments$fault,
    error = stop("a planted fault"),
    kill = tools::pskill(Sys.getpid(), tools::SIGKILL),
    quit = quit(status = 0),
    interrupt = tools::pskill(Sys.getpid(), tools::SIGINT),
    linger = Sys.sleep(35)
  )
  Sys.sleep(0.1) # R acts on an interrupt here
}

reach("before")
epochs <- integer()
set.seed(1)
fit <- resumable(mpi, in_folder("checkpoint.rds"), FALSE, function(state) {
  epochs <<- c(epochs, state$epoch)
  if (state$epoch == 3) reach("during")
})
reach("after")
# The others are busy with work of their own, so only the rank that fails can end the job.
if (arguments$when == "after" && arguments$fault != "linger") Sys.sleep(100)
saveRDS(list(fit = fit, epochs = epochs), in_folder("result-", mpi$rank, ".rds"))
