# One rank of a job of check-agreement.R: Rscript agreement-job.R CASES_FILE FOLDER TASK

library(tnr)
arguments <- commandArgs(TRUE)
source(arguments[1])
folder <- arguments[2]
task <- arguments[3]
mpi <- tnr_mpi()
images <- file.path(folder, "images")
in_folder <- function(...) file.path(folder, paste0(...))

# Leaves a checkpoint of shards after two epochs, and is killed in the third epoch of a second fit.
if (task == "killed") {
  set.seed(1)
  try(resumable(mpi, in_folder("shards.rds"), TRUE, function(s) if (s$epoch == 3) stop()), TRUE)
  set.seed(1)
  resumable(mpi, in_folder("same.rds"), FALSE, function(state) {
    if (state$epoch == 3 && mpi$rank == 1) tools::pskill(Sys.getpid(), tools::SIGKILL)
  })
}

# Rank 1 loses its files between two epochs, and finds out while the others wait for its gradients.
if (task == "failing") {
  own <- in_folder("copy-", mpi$rank)
  dir.create(own)
  file.copy(images, own, recursive = TRUE)
  x <- tnr_images(file.path(own, "images"), 6, flip = TRUE, cache = 0)
  lose_files <- function(state) if (mpi$rank == 1) unlink(own, recursive = TRUE)
  try(fit_on(mpi, x, model = convolutional, callbacks = lose_files))
  quit(status = 0)
}

attempt <- function(case, ...) tryCatch(case(mpi, ...), error = identity)

heard <- function(code) {
  said <- character()
  note <- function(condition) {
    said <<- c(said, conditionMessage(condition))
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  printed <- capture.output(invisible(withCallingHandlers(code, warning = note, message = note)))
  c(said, printed)
}

results <- list(
  refused = lapply(refused_cases, function(case) suppressMessages(attempt(case, mpi$rank == 1))),
  fits = lapply(c(same_data_cases, shard_cases, shuffled_cases), attempt, images),
  sampled = attempt(sampled_table, images)
)

d <- make_table()
apart <- d[100 + shard_rows(31, mpi), ]
if (mpi$rank == 1) apart$y[1] <- NA
results$heard <- heard(fit_on(
  mpi, y ~ a, d[(seq_len(100) + mpi$rank) %% 100 + 1, ],
  model = dense(1), validation = apart, verbose = TRUE, epochs = 1,
  callbacks = function(state) {
    cat("from a callback\n")
    results$own_weights <<- tnr_weights(state$fit())
  }
))

set.seed(1)
results$unbroken <- resumable(mpi, in_folder("unbroken-", mpi$size, ".rds"), TRUE)
for (kind in c("same", if (mpi$size == 2) "shards")) {
  path <- in_folder(kind, "-", mpi$size, ".rds")
  if (mpi$rank == 0) file.copy(in_folder(kind, ".rds"), path)
  epochs <- integer()
  set.seed(99)
  fit <- resumable(mpi, path, kind == "shards", function(state) epochs <<- c(epochs, state$epoch))
  results$resumed[[kind]] <- list(fit = fit, epochs = epochs)
}
saveRDS(results, in_folder("results-", mpi$size, "-", mpi$rank, ".rds"))
