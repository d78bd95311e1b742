# One rank of a job of check-network.R: Rscript network-job.R CASES_FILE FOLDER

library(tnr)
arguments <- commandArgs(TRUE)
source(arguments[1])
# nolint start: object_usage_linter. lintr does not follow source().
mpi <- tnr_mpi()
group <- if (mpi$size > 1) mpi

# What this namespace's end of the cable has received and sent.
cable_bytes <- function() {
  line <- grep("^ *cable:", readLines("/proc/net/dev"), value = TRUE)
  scan(text = sub(".*:", "", line), quiet = TRUE)[c(1, 9)]
}

# Its gradients dwarf all else that the ranks exchange. The counters are read between the first
# epoch and the last, which leaves out the start, when the weights are sent round.
wide_fit <- function() {
  network <- function(x) x |> tnr_dense(300, activation = "tanh") |> tnr_dense(300) |> tnr_dense(1)
  counters <- list()
  fit <- fit_on(
    group, y ~ a + b, make_table(131), model = network, validation = 0, batch_size = 10,
    epochs = 4, optimizer = tnr_sgd(0.01),
    callbacks = function(state) counters[[state$epoch]] <<- cable_bytes()
  )
  list(fit = fit, bytes_a_step = (counters[[4]] - counters[[1]]) / (3 * ceiling(131 / 10)))
}

wide <- wide_fit()
cases <- c(same_data_cases[1:3], shard_cases[1])
result <- list(
  fits = c(lapply(cases, function(case) case(group)), list("a wide network" = wide$fit)),
  bytes_a_step = wide$bytes_a_step,
  namespace = Sys.readlink("/proc/self/ns/net"),
  place = c(mpi$local_rank, mpi$local_size)
)
saveRDS(result, file.path(arguments[2], sprintf("result-%d-%d.rds", mpi$size, mpi$rank)))
# nolint end
