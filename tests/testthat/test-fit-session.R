# How fits live inside R: seeds, new processes, forks, interrupts and memory.

test_that("a fit survives saveRDS() into a new process", {
  divisor <- 3
  third <- function(v) v / divisor
  fit <- quick_fit(mpg ~ poly(wt, 2) + third(hp) + factor(cyl), mtcars)
  expected <- predict(fit, mtcars)
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  result <- callr::r(args = list(path), function(path) {
    fit <- readRDS(path) # without library(tnr)
    predictions <- predict(fit, mtcars)
    tnr::tnr_fit(mpg ~ wt, mtcars, epochs = 1)
    list(predictions = predictions, loaded = loadedNamespaces())
  })
  expect_equal(result$predictions, expected, tolerance = 1e-6)
  expect_false(any(c("cli", "jsonlite") %in% result$loaded))
})

test_that("set.seed() reproduces a fit exactly", {
  expect_true(identical(seeded_fit(1), seeded_fit(1)))
  expect_false(identical(seeded_fit(1)$weights, seeded_fit(2)$weights))
})

test_that("another thread count changes a fit by rounding only", {
  previous <- tnr_threads()
  withr::defer(tnr_threads(previous))
  net <- tnr_input(c(12, 12, 3)) |>
    tnr_conv(16, kernel = 3) |>
    tnr_batch_norm("tanh") |>
    tnr_flatten() |>
    tnr_dropout(0.2) |>
    tnr_dense(64, activation = "tanh") |>
    tnr_dense(1)
  weights <- lapply(1:2, function(threads) {
    tnr_threads(threads)
    set.seed(1)
    x <- random_array(256, 12, 12, 3)
    fit <- quick_fit(x, rnorm(256), model = net, batch_size = 128, optimizer = tnr_sgd(0.01))
    unlist(tnr_weights(fit), use.names = FALSE)
  })
  expect_equal(weights[[1]], weights[[2]], tolerance = 1e-5)
})

test_that("forked children fit and predict after their parent has", {
  skip_on_os("windows")
  # In a child R, so that a hang ends in a timeout.
  result <- callr::r(timeout = 60, function() {
    library(tnr)
    tnr_threads(2)
    x <- matrix(rnorm(512 * 256), 512)
    fit <- function(seed) {
      set.seed(seed)
      tnr_fit(x, x[, 1], epochs = 2, batch_size = 256, members = 2)
    }
    first <- fit(0)
    work <- function(seed) cbind(predict(fit(seed), x), predict(first, x))
    list(parent = lapply(1:2, work), children = parallel::mclapply(1:2, work, mc.cores = 2))
  })
  expect_equal(result$children, result$parent, tolerance = 1e-4)
})

test_that("an interrupt stops a loop of fits within a second, and leaves the model so far", {
  skip_on_os("windows")
  started <- withr::local_tempfile()
  child <- callr::r_bg(args = list(started), stderr = "|", function(started) {
    library(tnr)
    x <- matrix(rnorm(20000 * 10), ncol = 10)
    model <- function(input) {
      file.create(started)
      input |> tnr_dense(64, activation = "relu") |> tnr_dense(1)
    }
    stopped <- tryCatch(
      for (i in 1:3) {
        try(tnr_fit(x, x[, 1], model, optimizer = tnr_adam(), epochs = 1e6, validation = 0))
      },
      interrupt = function(condition) Sys.time()
    )
    fit <- tnr_last_fit()
    list(
      stopped = stopped, fits_started = i, printed = utils::capture.output(fit),
      error = mean((predict(fit, x) - x[, 1])^2), next_fit = tnr_fit(x, x[, 1], epochs = 1)
    )
  })
  withr::defer(child$kill())
  deadline <- Sys.time() + 30
  while (!file.exists(started) && child$is_alive() && Sys.time() < deadline) Sys.sleep(0.05)
  skip_if_deaf_to_interrupts(child$get_pid())
  Sys.sleep(1.5)
  sent <- Sys.time()
  child$interrupt()
  child$wait(30000)

  result <- child$get_result()
  expect_lt(as.double(result$stopped - sent, units = "secs"), 1)
  expect_identical(result$fits_started, 1L)
  expect_match(child$read_all_error(), "tnr_last_fit() gives the model so far", fixed = TRUE)
  expect_match(result$printed, "interrupted", all = FALSE)
  expect_lt(result$error, 0.1)
  expect_s3_class(result$next_fit, "tnr_fit")
})

test_that("100 fits in a row keep memory flat", {
  set.seed(1)
  x <- random_array(200, 50)
  memory_after <- function(fits) {
    for (i in seq_len(fits)) {
      predict(quick_fit(x, x[, 1], epochs = 1, validation = 0.2, members = 2), x)
    }
    gc()
    c(r = sum(gc()[, 2]) * 2^20, engine = engine_live_bytes())
  }
  before <- memory_after(10)
  growth <- memory_after(100) - before
  expect_lt(growth[["r"]], 2^21)
  expect_lte(growth[["engine"]], 0)
})

test_that("a network too large for the memory is a memory error", {
  huge <- function(x) x |> tnr_dense(2e9) |> tnr_dense(2e5) |> tnr_dense(1)
  expect_error(quick_fit(matrix(0, 2, 1e5), 1:2, model = huge), class = "tnr_error_memory")
})
