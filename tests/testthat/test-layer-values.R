test_that("dense layers apply their kernel, bias and activation", {
  set.seed(1)
  x <- random_array(5, 3)
  references <- list(
    relu = function(z) pmax(z, 0),
    leaky_relu = function(z) pmax(z, 0.01 * z),
    elu = function(z) ifelse(z > 0, z, expm1(z)),
    selu = function(z) 1.050701 * ifelse(z > 0, z, 1.673263 * expm1(z)),
    gelu = function(z) z * pnorm(z),
    silu = function(z) z * plogis(z),
    softplus = function(z) log1p(exp(z)),
    sigmoid = plogis,
    tanh = tanh,
    softmax = function(z) exp(z) / rowSums(exp(z)),
    log_softmax = function(z) z - log(rowSums(exp(z))),
    linear = identity
  )
  expect_named(references, names(activation_rules))
  for (name in names(references)) {
    run <- run_layers(x, function(x) tnr_dense(x, 4, activation = name))
    expected <- references[[name]](sweep(x %*% run$weights[[1]], 2, run$weights[[2]], "+"))
    expect_equal(run$output, expected, tolerance = 1e-5, label = name)
  }
  run <- run_layers(x, function(x) tnr_activation(x, function(z) z * sin(z)))
  expect_equal(run$output, x * sin(x), tolerance = 1e-5)
  expect_equal(as.vector(as.array(tnr_activation(tnr_tensor(c(-1, 2)), "relu"))), c(0, 2))
})

test_that("\"same\" padding puts its odd position at the end", {
  set.seed(2)
  x <- random_array(2, 6, 1)
  run <- run_layers(x, function(x) tnr_conv(x, 1, kernel = 4, padding = "same"))
  padded <- cbind(0, x[, , 1], 0, 0)
  expected <- sapply(1:6, function(i) padded[, i + 0:3] %*% c(run$weights[[1]]))
  expect_equal(run$output[, , 1], expected + c(run$weights[[2]]), tolerance = 1e-5)
})

test_that("pooling, flattening and layer norm match base R", {
  set.seed(3)
  x <- random_array(2, 5, 3) - 3
  output <- function(layer, ...) run_layers(x, function(x) layer(x, ...))$output
  odd <- x[, c(1, 3, 5), ]
  even <- x[, c(2, 4, 5), ]
  expect_equal(output(tnr_pool, 2, padding = "same"), pmax(odd, even), tolerance = 1e-6)
  expect_equal(output(tnr_pool, 2, "mean", padding = "same"), (odd + even) / 2, tolerance = 1e-6)
  expect_equal(output(tnr_global_pool), apply(x, c(1, 3), mean), tolerance = 1e-6)
  expect_equal(output(tnr_global_pool, "max"), apply(x, c(1, 3), max), tolerance = 1e-6)
  expect_equal(output(tnr_flatten), matrix(aperm(x, c(1, 3, 2)), 2), tolerance = 1e-6)
  expect_equal(output(tnr_dropout, 0.5), x, tolerance = 1e-6)

  run <- run_layers(x, tnr_layer_norm)
  normalise <- function(v) {
    (v - mean(v)) / sqrt(mean((v - mean(v))^2) + 1e-5) * run$weights[[1]] + run$weights[[2]]
  }
  expect_equal(run$output, aperm(apply(x, 1:2, normalise), c(2, 3, 1)), tolerance = 1e-4)
})

test_that("starting weights have the variance of their rule, and follow the seed", {
  net <- tnr_input(c(8, 50)) |>
    tnr_conv(100, kernel = 4, groups = 2, activation = "relu") |>
    tnr_flatten() |>
    tnr_dense(200, activation = "selu") |>
    tnr_dense(100)
  start <- function(seed) {
    set.seed(seed)
    tnr_weights(untrained_fit(array(0, c(2, 8, 50)), matrix(0, 2, 100), net))
  }
  weights <- start(1)
  kernels <- weights[c("conv_1.kernel", "dense_1.kernel", "dense_2.kernel")]
  variances <- vapply(kernels, function(kernel) mean(kernel^2), 0, USE.NAMES = FALSE)
  expect_lt(max(abs(variances / c(2 / 100, 1 / 500, 2 / 300) - 1)), 0.05)
  expect_equal(weights$dense_1.bias, numeric(200))
  expect_identical(start(1), weights)
  expect_false(identical(start(2), weights))
})

test_that("dropout drops its share afresh at each step, and keeps the mean", {
  # Each cell of the output is 0 or 1 / (1 - rate), against an outcome of 0.
  ones <- matrix(1, 400, 50)
  net <- function(x) tnr_dropout(x + 0 * tnr_dense(x, 50), 0.3)
  losses <- function(loss) {
    untrained_fit(ones, 0 * ones, net, epochs = 40, batch_size = 400, loss = loss)$history$loss
  }
  set.seed(4)
  means <- losses("absolute")
  expect_equal(mean(means), 1, tolerance = 0.005)
  expect_equal(sd(means) / sqrt(0.3 / 0.7 / length(ones)), 1, tolerance = 0.4)
  expect_equal(mean(losses("squared")), 1 / 0.7, tolerance = 0.005)
})
