outcome_of <- function(fit) fit[c("weights", "history", "kept", "ending")]

unbroken <- function(...) withr::with_seed(1, outcome_of(checkpointed_fit(NULL, ...)))

test_that("a run that is killed again and again ends as one that was not", {
  path <- withr::local_tempfile()
  saved_epochs <- function() if (file.exists(path)) nrow(tnr_read_checkpoint(path)$history) else -1
  # Only the first run is seeded. Each waits before its end, so the kill always finds it alive.
  run <- function(path, attempt, fit) {
    if (attempt == 1) set.seed(1)
    wait <- function(state) if (state$epoch > 15 * attempt) Sys.sleep(60)
    fit(path, epochs = 60, callbacks = wait)
  }
  reached <- -1
  for (attempt in 1:3) {
    child <- callr::r_bg(run, list(path, attempt, checkpointed_fit))
    withr::defer(child$kill())
    while (saved_epochs() < reached + 2 && child$is_alive()) Sys.sleep(0.02)
    expect_true(child$kill())
    reached <- saved_epochs()
    expect_lte(reached, 15 * attempt)
  }
  expect_identical(outcome_of(checkpointed_fit(path, epochs = 60)), unbroken(epochs = 60))
})

test_that("a checkpoint carries stopped members and a changed rate, and the end of the run", {
  path <- withr::local_tempfile()
  halve <- function(state) if (state$epoch == 2) state$set_lr(state$lr / 2)
  expected <- unbroken(patience = 2, epochs = 40, callbacks = halve)
  epochs <- nrow(expected$history)
  expect_lt(min(expected$kept$epoch) + 2, epochs)
  fit <- function(f) checkpointed_fit(path, patience = 2, epochs = 40, callbacks = c(halve, f))
  withr::with_seed(1, stop_after(epochs - 1, fit))
  expect_identical(tnr_read_checkpoint(path)$history, expected$history[-epochs, ])
  expect_identical(outcome_of(fit(NULL)), expected)
  expect_identical(outcome_of(fit(function(state) stop("it trained again"))), expected)
  expect_identical(dir(dirname(path), basename(path)), basename(path))
})

test_that("a batch function that keeps its place, or draws at random, resumes exactly", {
  fit <- function(path, callbacks = NULL) {
    i <- 0
    next_batch <- function() {
      i <<- (i + 1) %% 4
      if (i > 0) list(runif(6000), rep(i, 6000))
    }
    quick_fit(
      next_batch,
      model = function(x) tnr_dense(x, 1), epochs = 4, checkpoint = path, callbacks = callbacks
    )
  }
  path <- withr::local_tempfile()
  withr::with_seed(1, stop_after(2, function(callback) fit(path, callback)))
  expect_identical(outcome_of(fit(path)), withr::with_seed(1, outcome_of(fit(NULL))))
})

test_that("a checkpoint of another fit, a damaged one or another file is refused and left alone", {
  withr::local_dir(withr::local_tempdir())
  checkpointed_fit("run.rds", epochs = 1)
  bytes <- readBin("run.rds", "raw", 1e6)
  writeBin(replace(bytes, 9000, xor(bytes[9000], as.raw(4))), "changed.rds")
  writeBin(bytes[1:9000], "cut.rds")
  saveRDS(modifyList(readRDS("run.rds"), list(version = 9L)), "newer.rds")
  saveRDS(iris, "iris.rds")
  writeLines("notes", "notes.txt")
  before <- tools::md5sum(dir())
  other <- iris
  other[150, 4] <- 1.81
  expect_snapshot(transform = function(lines) sub("\"[^\"]*/(run.rds)", "\"\\1", lines), {
    show_error(checkpointed_fit("run.rds", epochs = 1, data = other), "argument")
    show_error(checkpointed_fit("run.rds", epochs = 1, weights = 1:150), "argument")
    show_error(checkpointed_fit("run.rds", epochs = 2), "argument")
    show_error(checkpointed_fit("changed.rds"), "format")
    show_error(checkpointed_fit("cut.rds"), "format")
    show_error(checkpointed_fit("newer.rds"), "format")
    show_error(checkpointed_fit("iris.rds"), "format")
    show_error(checkpointed_fit("notes.txt"), "format")
    show_error(checkpointed_fit("."), "io")
    show_error(checkpointed_fit("absent/run.rds"), "io")
    show_error(checkpointed_fit(TRUE), "argument")
    show_error(tnr_read_checkpoint("absent.rds"), "io")
  })
  expect_identical(tools::md5sum(dir()), before)
})

test_that("a checkpoint that cannot be written loses nothing", {
  path <- file.path(withr::local_tempdir(), "run.rds")
  block <- function(state) if (state$epoch == 3) Sys.chmod(path, "444")
  set.seed(1)
  expect_message(
    expect_error(checkpointed_fit(path, callbacks = block), class = "tnr_error_io"), "tnr_last_fit"
  )
  expect_identical(nrow(tnr_last_fit()$history), 3L)
  expect_identical(nrow(tnr_read_checkpoint(path)$history), 2L)
  untrained <- function(state) stop("it trained")
  expect_error(checkpointed_fit(path, callbacks = untrained), class = "tnr_error_io")
  expect_identical(nrow(tnr_last_fit()$history), 3L)
})

test_that("augmented images resume exactly, with their own classes and several members", {
  set.seed(2)
  folder <- local_image_folder()
  fit <- function(path, callbacks = NULL, crop = 0.8) {
    quick_fit(
      tnr_images(folder, size = 6, flip = "both", crop = crop),
      model = function(x) tnr_dense(tnr_flatten(x), 2), members = 2, validation = 0.3,
      batch_size = 4, epochs = 4, checkpoint = path, callbacks = callbacks
    )
  }
  path <- withr::local_tempfile()
  withr::with_seed(1, stop_after(2, function(callback) fit(path, callback)))
  expect_error(fit(path, crop = 0.9), "differs in the predictors", class = "tnr_error_argument")
  expect_identical(outcome_of(fit(path)), withr::with_seed(1, outcome_of(fit(NULL))))
})

test_that("a checkpoint of format 1 opens and resumes", {
  path <- withr::local_tempfile()
  file.copy(test_path("fixtures", "checkpoint-version-1.rds"), path, copy.mode = FALSE)
  expected <- readRDS(test_path("fixtures", "fit-version-2.rds"))$members
  expect_identical(tnr_read_checkpoint(path)$history, expected$fit$history[1:2, ])
  resumed <- checkpointed_fit(path, epochs = 4, patience = Inf)
  expect_equal(predict(resumed, expected$newdata, "prob"), expected$predictions, tolerance = 1e-2)
})
