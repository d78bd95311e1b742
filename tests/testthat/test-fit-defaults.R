test_that("the defaults classify iris", {
  set.seed(1)
  fit <- tnr_fit(Species ~ ., iris)
  expect_gt(mean(predict(fit, iris) == iris$Species), 0.94)
  expect_equal(fit$rows, c(training = 120, validation = 30))
})

test_that("the defaults fit twenty rows", {
  set.seed(2)
  x <- seq(-2, 2, length.out = 20)
  fit <- tnr_fit(x, x^2)
  between <- seq(-1.9, 1.9, by = 0.2)
  expect_lt(rmse(predict(fit, between), between^2), 0.2)
})

test_that("the defaults follow a winding curve", {
  set.seed(6)
  x <- runif(400, -3, 3)
  expect_lt(rmse(predict(tnr_fit(x, sin(3 * x)), x), sin(3 * x)), 0.1)
})

test_that("inputs near 1e6 and several outcomes near 1e7 need no scaling by the user", {
  set.seed(3)
  u <- runif(300, -1, 1)
  v <- runif(300, -1, 1)
  # Float32 cannot tell apart numbers this close together.
  d <- data.frame(u = 1e6 + u / 100, v = 1e6 * v, a = 1e7 + (u + v) / 10, b = 1e7 * u * v)
  predicted <- predict(tnr_fit(cbind(a, b) ~ ., d), d)
  expect_identical(colnames(predicted), c("a", "b"))
  expect_lt(rmse(predicted[, "a"], d$a), 0.15 * sd(d$a))
  expect_lt(rmse(predicted[, "b"], d$b), 0.15 * sd(d$b))
})

test_that("the default networks learn sequences and images", {
  set.seed(4)
  series <- random_array(400, 12, 2)
  following <- series[, 12, 1] - series[, 11, 2]
  fit <- tnr_fit(series[1:300, , ], following[1:300], epochs = 30)
  expect_lt(rmse(predict(fit, series[301:400, , ]), following[301:400]), 0.5 * sd(following))

  across <- rep(c(TRUE, FALSE), 150)
  images <- random_array(300, 9, 9, 1) / 2
  for (i in 1:300) {
    if (across[i]) images[i, sample(9, 1), , 1] <- 2 else images[i, , sample(9, 1), 1] <- 2
  }
  fit <- tnr_fit(images[1:200, , , , drop = FALSE], across[1:200], epochs = 15)
  expect_gt(mean(predict(fit, images[201:300, , , , drop = FALSE]) == across[201:300]), 0.9)
})

test_that("constant columns and outcomes do no harm", {
  set.seed(5)
  d <- data.frame(x = rnorm(30), same = 0.1, y = 7)
  expect_equal(predict(tnr_fit(y ~ ., d), d), d$y, tolerance = 0.02)
})
