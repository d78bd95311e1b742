set.seed(1)
x <- random_array(300, 3)
ending <- function(last, units = 1) function(x) last(tnr_dense(tnr_dense(x, 12, "tanh"), units))
ending_in <- function(activation, ...) ending(function(z) tnr_activation(z, activation), ...)
learned <- function(y, model, ...) quick_fit(x, y, model = model, epochs = 60, ...)
range_of <- function(model) unlist(output_range(engine_graph(list(model))), use.names = FALSE)

test_that("the range of a network's output is found however it was written", {
  z <- tnr_dense(tnr_input(3), 1)
  expect_equal(range_of(100 / (1 + exp(-z))), c(0, 100))
  expect_equal(range_of(5 + z^2), c(5, Inf))
  expect_equal(range_of(-tnr_activation(z, "softplus")), c(-Inf, 0))
  expect_equal(range_of(tnr_pmin(z, 1e6)), c(-Inf, 1e6))
  expect_equal(range_of(log1p(abs(z))), c(0, Inf))
  expect_equal(range_of(cbind(tanh(z), z)), c(-1, -Inf, 1, Inf))
  expect_equal(range_of(tnr_batch_norm(z) |> tnr_activation("sigmoid")), c(0, 1))
  pixels <- tnr_input(c(6, 6, 1)) |> tnr_conv(1, 3, activation = "sigmoid")
  expect_equal(range_of(tnr_global_pool(pixels)), c(0, 1))
  for (free in list(z, 3 * z + 1, z^3, tnr_activation(z, "leaky_relu"), tnr_dense(tanh(z), 1))) {
    expect_null(range_of(free))
  }
})

test_that("predictions keep to the last layer's range, and follow the outcome", {
  u <- x[, 1]
  cases <- list(
    list(as.numeric(u > -0.5), ending_in("sigmoid"), 0, 1),
    list(100 * stats::plogis(u), ending(function(z) 100 / (1 + exp(-z))), 0, 100),
    list(1e-4 * stats::plogis(u), ending_in("sigmoid"), 0, 1),
    list(2e5 * exp(u / 2), ending_in("softplus"), 0, Inf),
    list(2000 + 10 * u, ending_in("relu"), 0, Inf),
    list(1e9 + u, ending_in("relu"), 0, Inf),
    list(3 - exp(u / 2), ending(function(z) 3 - exp(z)), -Inf, 3),
    list(50 + 10 * u, ending(function(z) z^2), 0, Inf),
    list(50 + 10 * u, ending(function(z) tnr_batch_norm(z, "relu")), 0, Inf),
    list(50 + 10 * u, ending_in("leaky_relu"), -Inf, Inf),
    list(tanh(u), ending_in("tanh"), -1, 1)
  )
  for (case in cases) {
    fit <- learned(case[[1]], case[[2]])
    expect_lt(rmse(predict(fit, x), case[[1]]), 0.4 * sd(case[[1]]))
    if (is.finite(case[[4]])) {
      expect_equal(summary(fit)$metrics$rmse, rmse(predict(fit, x), case[[1]]), tolerance = 0.1)
    }
    far <- predict(fit, rbind(100 * x, -100 * x))
    expect_true(all(far >= case[[3]] & far <= case[[4]]))
  }
})

test_that("each of several outcomes keeps to its own range", {
  shares <- exp(x) / rowSums(exp(x))
  predicted <- predict(learned(shares, ending_in("softmax", 3)), x)
  expect_equal(rowSums(predicted), rep(1, 300), tolerance = 1e-6)
  expect_lt(rmse(predicted, shares), 0.05)
  y <- cbind(stats::plogis(x[, 1]), 500 + 40 * x[, 2])
  mixed <- ending(function(z) cbind(tnr_activation(z[, 1], "sigmoid"), z[, 2]), 2)
  expect_lt(max(colMeans((predict(learned(y, mixed), x) - y)^2) / apply(y, 2, var)), 0.05)
})

test_that("a positive output is the mean of counts, and sigmoids are probabilities", {
  mean <- 5 * exp(x[, 1] / 2)
  fit <- learned(stats::rpois(300, mean), ending_in("softplus"), loss = "poisson")
  expect_lt(rmse(predict(fit, x), mean), 0.3 * sd(mean))
  classes <- factor(x[, 1] > 0)
  probabilities <- predict(learned(classes, ending_in("sigmoid", 2)), x, "prob")
  expect_gt(median(probabilities[cbind(1:300, classes)]), 0.9)
})

test_that("a last layer that cannot reach the outcome is refused", {
  expect_snapshot({
    show_error(quick_fit(mpg ~ wt, mtcars, model = ending_in("sigmoid")), "data")
    show_error(quick_fit(-mpg ~ wt, mtcars, model = ending_in("relu")), "data")
    show_error(quick_fit(Species ~ ., iris, model = ending_in("tanh", 3)), "argument")
  })
})

test_that("shifting or rescaling the outcome only shifts or rescales the predictions", {
  losses <- list(NULL, "absolute", "huber", tnr_quantile(0.3), function(p, y) (p - y)^2)
  for (seed in 1:20) {
    set.seed(seed)
    d <- data.frame(a = stats::rnorm(60), b = sample(letters[1:3], 60, TRUE))
    y <- drop(d$a^sample(2, 1) + random_array(60, sample(2, 1)))
    last <- sample(c("linear", "linear", "leaky_relu", "softplus", "default"), 1)
    model <- if (last != "default") ending_in(last, NCOL(y))
    shift <- sample(c(-1, 1), 1) * 10^stats::runif(1, 0, 6)
    # Only rescaling keeps a bound of zero in its place.
    if (last == "softplus") y <- abs(y + (shift <- 0))
    factor <- 10^stats::runif(1, -6, 6)
    predicted <- function(y) {
      set.seed(seed)
      predict(quick_fit(d, y, model = model, loss = losses[[seed %% 5 + 1]], members = 1), d)
    }
    expect_equal(predicted((y + shift) * factor) / factor - shift, predicted(y), tolerance = 1e-3)
  }
})

test_that("a fit that predicts a constant says so", {
  dead <- function(x) tnr_dense(tnr_relu(-abs(tnr_dense(x, 2))), 1)
  for (keep in c(TRUE, FALSE)) {
    expect_warning(
      fit <- quick_fit(x, x[, 1], model = dead, keep_fitted = keep), class = "tnr_warning_collapsed"
    )
    expect_output(print(fit), "the same for every row")
  }
  wild <- replace(x[, 1], 1:2, 1e4)
  expect_silent(quick_fit(x, wild, model = ending(identity), loss = "absolute"))
})
