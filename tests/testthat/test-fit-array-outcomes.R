test_that("an array of outcomes is learned cell by cell, and predicted in its shape", {
  set.seed(1)
  x <- random_array(40, 3, 4, 2)
  y <- x[, , , 2:1] * rep(c(2, 50), each = 480) + rep(c(1, -100), each = 480)
  model <- tnr_input(c(3, 4, 2)) |> tnr_conv(3, 1) |> tnr_conv_transpose(2, 1)
  fit <- quick_fit(x, y, model, epochs = 60, optimizer = tnr_adam(0.05), validation = list(x, y))
  expect_equal(predict(fit, x), y, tolerance = 0.02)
  expect_equal(fit$outcome$scale, rep(apply(y, 4, sd), each = 12))
  expect_equal(fitted(fit), predict(fit, x))
  expect_equal(residuals(fit), y - fitted(fit))
  expect_identical(dim(predict(fit, x[0, , , ])), c(0L, 3L, 4L, 2L))
  expect_identical(dim(predict(quick_fit(x, y, members = 2), x)), dim(y))
  expect_error(quick_fit(x, y[, , , 1], model), "outcome is n x 3 x 4", class = "tnr_error_shape")
})

test_that("a matrix can hold an outcome for each step", {
  set.seed(1)
  x <- random_array(30, 4, 1)
  model <- tnr_dense(tnr_input(c(4, 1)), 1)
  fit <- quick_fit(x, 3 * x[, , 1], model, epochs = 60, optimizer = tnr_sgd(0.2), scale = FALSE)
  expect_equal(predict(fit, x), 3 * x[, , 1], tolerance = 1e-3)
})

test_that("too few outputs for the quantiles are named as such", {
  expect_error(
    quick_fit(1:4, 1:4, tnr_dense(tnr_input(1), 1), loss = tnr_quantile(c(0.1, 0.9))),
    "the loss has 2 quantiles", class = "tnr_error_shape"
  )
})
