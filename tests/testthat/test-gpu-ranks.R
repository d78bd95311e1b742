# Fits under mpirun on the stand-in's cards, through NCCL and through the host.

# Runs in each rank, and in this process on the CPU.
iris_probabilities <- function(...) {
  model <- function(x) {
    x |>
      tnr::tnr_dense(8) |>
      tnr::tnr_batch_norm(activation = "tanh") |>
      tnr::tnr_dropout(0.2) |>
      tnr::tnr_dense(3)
  }
  set.seed(1)
  fit <- tnr::tnr_fit(Species ~ ., iris, model = model, epochs = 2, batch_size = 31, ...)
  as.matrix(predict(fit, iris, type = "prob"))
}

# Fits twice in each of `size` ranks. Rank 1 first sets the variables `odd`, after NCCL has passed
# its test if `tested`. Gives mpirun's `status` and `output`, and what each rank fitted and its
# stand-in counted.
on_gpu_ranks <- function(size, odd = NULL, nccl = TRUE, cards = size, tested = !is.null(odd)) {
  computer <- gpu_computer()
  skip_if_not(tnr_features()[["mpi"]] && nzchar(Sys.which("mpirun")), "there is no MPI")
  if (nccl) add_nccl(computer$libs)
  files <- file.path(computer$root, paste0("rank", seq_len(size)))
  script <- file.path(computer$root, "fit.R")
  writeLines(deparse(bquote({
    library(tnr)
    group <- tnr_mpi()
    file <- .(files)[group$rank + 1]
    if (group$rank == 1 && .(tested)) tnr_doctor()
    Sys.setenv(TNR_STAND_IN_COUNTERS = paste0(file, ".counters"))
    tnr_tensor(0, device = paste0("cuda:", group$rank %% .(cards)))
    if (group$rank == 1 && .(length(odd)) > 0) do.call(Sys.setenv, .(as.list(odd)))
    fit <- .(iris_probabilities)
    saveRDS(lapply(1:2, function(i) fit(device = "cuda", distribute = group)), file)
  })), script)
  variables <- c(
    variables_of(computer),
    R_LIBS = path_list(.libPaths()), R_TESTS = "", TMPDIR = computer$root,
    TNR_STAND_IN_CARDS = paste(rep("9.0", cards), collapse = ","),
    OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1,
    OMPI_MCA_rmaps_base_oversubscribe = 1, OMPI_MCA_mpi_yield_when_idle = 1,
    OMPI_MCA_btl = "self,vader"
  )
  log <- file.path(computer$root, "log")
  words <- c(180, "mpirun", "-n", size, file.path(R.home("bin"), "Rscript"), script)
  status <- withr::with_envvar(variables, system2("timeout", shQuote(words), log, log))
  job <- list(status = status, output = readLines(log))
  if (status == 0) {
    job$fits <- unlist(lapply(files, readRDS), recursive = FALSE)
    job$counters <- sapply(paste0(files, ".counters"), function(file) {
      as.matrix(utils::read.table(file, row.names = 1))[, 1]
    })
  }
  job
}

# `why_not` is what rank 0 says of NCCL, if anything.
expect_one_ranks_fit <- function(job, through_nccl, why_not = NULL) {
  expect_identical(job$status, 0L, info = paste(job$output, collapse = "\n"))
  expect_length(unique(job$fits), 1)
  expect_lt(max(abs(job$fits[[1]] - iris_probabilities(device = "cpu"))), 1e-4)
  expect_true(all((job$counters["nccl_calls", ] > 0) == through_nccl))
  expect_true(all(job$counters["refusals", ] == 0))
  expect_identical(any(grepl("NCCL", job$output)), !is.null(why_not))
  if (!is.null(why_not)) expect_match(job$output, why_not, fixed = TRUE, all = FALSE)
}

test_that("ranks with a GPU each sum through NCCL, and fit what one rank does", {
  for (size in 2:3) expect_one_ranks_fit(on_gpu_ranks(size), through_nccl = TRUE)
})

test_that("without NCCL they sum through the host", {
  expect_one_ranks_fit(on_gpu_ranks(2, nccl = FALSE), through_nccl = FALSE)
})

test_that("all ranks take the host, and say why, when one cannot take NCCL", {
  expect_one_ranks_fit(on_gpu_ranks(3, cards = 2), FALSE, "Ranks 0 and 2 share a GPU.")
  expect_one_ranks_fit(on_gpu_ranks(2, c(TNR_USE_NCCL = "0")), FALSE, "Rank 1 has no NCCL")
  cannot_join <- c(TNR_STAND_IN_FAIL = "ncclCommInitRankConfig:2")
  expect_one_ranks_fit(on_gpu_ranks(2, cannot_join), FALSE, "On rank 1, NCCL failed while joining")
})

test_that("a group tests NCCL first, so one that crashes does not end a rank", {
  job <- on_gpu_ranks(2, c(TNR_STAND_IN_FAIL = "ncclCommInitRankConfig:segv"), tested = FALSE)
  expect_one_ranks_fit(job, FALSE, "Rank 1 has no NCCL")
})

test_that("a sum that fails on one rank ends the job, even if NCCL's abort hangs", {
  for (abort in c("", "ncclCommAbort:hang")) {
    job <- on_gpu_ranks(2, c(TNR_STAND_IN_LOSE_SUM = "9", TNR_STAND_IN_FAIL = abort))
    timed_out <- 124
    expect_false(job$status %in% c(0, timed_out))
    expect_match(job$output, "NCCL failed while summing", all = FALSE)
  }
})

test_that("a rank that quits in the middle of a sum ends the job", {
  job <- on_gpu_ranks(2, c(TNR_STAND_IN_FAIL = "ncclAllReduce:exit"))
  timed_out <- 124
  expect_false(job$status %in% c(0, timed_out))
})
