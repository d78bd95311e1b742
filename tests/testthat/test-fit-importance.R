# Only `a` and `b` matter. Shuffling a standard normal with slope s adds 2 s^2 to the squared error.
set.seed(1)
signal <- data.frame(noise = rnorm(1000), b = rnorm(1000), a = rnorm(1000), g = gl(4, 250))
signal$y <- 3 * signal$a + signal$b
converged_fit <- function(..., model = function(x) tnr_dense(x, 1)) {
  quick_fit(..., model = model, optimizer = tnr_sgd(0.1), epochs = 5)
}

test_that("importance is the rise in the error that theory gives", {
  set.seed(1)
  result <- tnr_importance(converged_fit(y ~ noise + b + I(a * 2) + g, signal), signal)
  expect_identical(result$variable[1:2], c("a", "b"))
  expect_setequal(result$variable, c("a", "b", "noise", "g"))
  expect_equal(result$importance, sqrt(2) * c(3, 1, 0, 0), tolerance = 0.05)

  x <- as.matrix(signal[1:3])
  fit <- converged_fit(x, signal$y)
  for (data in list(x[, 3:1], unname(x), signal)) {
    result <- tnr_importance(fit, data, signal$y, times = 1, max_rows = 300)
    expect_identical(result$variable, c("a", "b", "noise"))
  }
  fit <- converged_fit(array(x, c(1000, 1, 3)), signal$y, model = function(x) {
    tnr_dense(tnr_flatten(x), 1)
  })
  result <- tnr_importance(fit, array(x, c(1000, 1, 3)), signal$y, times = 1)
  expect_identical(result$variable, c("3", "2", "1"))
})

test_that("several inputs are shuffled whole", {
  set.seed(1)
  inputs <- list(weak = as.matrix(signal["b"]), strong = signal[c("a", "noise")])
  model <- tnr_dense(cbind(tnr_input(1, name = "weak"), tnr_input(2, name = "strong")), 1)
  result <- tnr_importance(converged_fit(inputs, signal$y, model = model), inputs, signal$y)
  expect_identical(result$variable, c("strong", "weak"))
  expect_equal(result$importance, sqrt(2) * c(3, 1), tolerance = 0.05)
})

test_that("classes and quantiles have their own errors", {
  set.seed(1)
  fit <- dense_fit(Species ~ ., iris, outputs = 3)
  chance <- predict(fit, iris, type = "prob")[cbind(1:150, iris$Species)]
  expect_equal(attr(tnr_importance(fit, iris, times = 1), "baseline"), -mean(log(chance)))
  fit <- dense_fit(y ~ a, signal, loss = tnr_quantile(0.9))
  error <- signal$y - predict(fit, signal)
  expect_equal(attr(tnr_importance(fit, signal), "baseline"), mean(pmax(0.9 * error, -0.1 * error)))
})

test_that("importance says what it lacks", {
  fit <- dense_fit(y ~ a + b, signal)
  expect_error_snapshot({
    tnr_importance(fit)
    tnr_importance(fit, signal[c("a", "b")])
    tnr_importance(fit, signal[c("a", "y")])
    tnr_importance(fit, signal, 1:3)
    tnr_importance(fit, signal[1, ])
  })
})
