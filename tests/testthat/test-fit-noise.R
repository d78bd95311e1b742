set.seed(1)
x <- random_array(400, 3)
line <- tnr_input(3) |> tnr_dense(3)
noisy_fit <- function(model, ...) {
  quick_fit(x, x, model = model, scale = FALSE, epochs = 20, optimizer = tnr_sgd(0.03), ...)
}
last <- function(fit, name) mean(utils::tail(fit$history[[name]], 5))

test_that("noise in a network is fresh for each row and step, and predictions take its mean", {
  fit <- noisy_fit(line + tnr_rnorm(dim(line), sd = 2))
  expect_equal(last(fit, "loss"), 4, tolerance = 0.1)
  expect_lt(rmse(predict(fit, x), x), 0.3)
  expect_equal(predict(fit, x[7, , drop = FALSE]), predict(fit, x)[7, , drop = FALSE])

  fit <- noisy_fit(line + tnr_runif(line, 2, 5), members = 2)
  expect_equal(last(fit, "loss"), 9 / 12, tolerance = 0.1)
  expect_lt(rmse(predict(fit, x), x), 0.15)
  path <- withr::local_tempfile()
  tnr_write_onnx(fit, path)
  expect_equal(tnr_run(tnr_read_onnx(path), x)[[1]], predict(fit, x), tolerance = 1e-5)
})

test_that("noise in a loss or metric has the distribution asked for", {
  moments <- list(
    square = function(p, y) tnr_rnorm(dim(p))^2, fourth = function(p, y) tnr_rnorm(dim(p))^4,
    product = function(p, y) tnr_rnorm(dim(p)) * tnr_rnorm(dim(p))
  )
  shaken <- function(p, y) (p + tnr_rnorm(c(1, 3)) - y)^2
  fit <- noisy_fit(line, loss = shaken, metrics = moments, validation = 0.3)
  expect_equal(last(fit, "loss"), 1, tolerance = 0.25)
  expect_equal(last(fit, "square"), 1, tolerance = 0.1)
  expect_equal(last(fit, "fourth"), 3, tolerance = 0.15)
  expect_lt(abs(last(fit, "product")), 0.1)
  expect_length(unique(fit$history$square), nrow(fit$history))
  expect_length(unique(fit$history$validation_square), 1)
  expect_equal(last(fit, "validation_square"), 1, tolerance = 0.3)
})

test_that("sequences of any length take noise of their own shape", {
  steps <- tnr_input(c(NA, 1))
  expect_error(tnr_rnorm(dim(steps)), "the symbol itself", class = "tnr_error_argument")
  model <- (steps + tnr_rnorm(steps)) |> tnr_global_pool() |> tnr_dense(1)
  fit <- quick_fit(list(1:3, 4:5, 7), 1:3, model = model)
  expect_equal(predict(fit, list(rep(2, 9))), predict(fit, list(2)))
})

test_that("R's own random numbers in a loss are refused", {
  once <- function(p, y) (p + stats::rnorm(1) - y)^2
  expect_error(noisy_fit(line, loss = once), "tnr_rnorm", class = "tnr_error_argument")
})
