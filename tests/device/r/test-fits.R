# A fit of each kind, on the GPU and on the CPU from the same seed.

counter <- function(name) engine_option(paste0("count:", name), device = resolve_device("cuda"))

# `fast` names the counter of the cuDNN route that the fit must take.
expect_fit_as_on_cpu <- function(x, y, ..., newdata = x, fast = NULL, tolerance = 1e-3) {
  # Random arguments must be drawn before the seed is set.
  force(list(x, y, ...))
  fit_on <- function(device) {
    set.seed(2)
    tnr_fit(x, y, ..., epochs = 3, validation = 0.25, device = device, verbose = FALSE)
  }
  counts <- function() vapply(c("graph_replays", "capture_errors", fast), counter, 0)
  before <- counts()
  gpu <- fit_on("cuda")
  risen <- counts() > before
  expect(risen[[1]] && !risen[[2]], "graph replay runs the steps")
  if (!is.null(fast)) expect(risen[[3]], "cuDNN runs the layers")

  cpu <- fit_on("cpu")
  expect_identical(gpu$device, "cuda:0")
  expect_equal(gpu$history$loss, cpu$history$loss, tolerance = tolerance)
  expect_equal(gpu$history$validation_loss, cpu$history$validation_loss, tolerance = tolerance)
  # Prediction is exact float32, also where training is not.
  type <- if (is.factor(y)) "prob" else "response"
  expect_equal(
    predict(gpu, newdata, type, device = "cuda"),
    predict(unserialize(serialize(gpu, NULL)), newdata, type, device = "cpu"),
    tolerance = 1e-4
  )
}

expect_convolution_as_on_cpu <- function(...) {
  expect_fit_as_on_cpu(..., fast = "cudnn_convolutions", tolerance = 2e-2)
}

set.seed(1)
rows <- sized(400, 16)
classes <- factor(rep_len(c("a", "b"), rows))
numbers <- rnorm(rows)

test_that("tables fit as on the CPU", {
  table <- data.frame(
    a = replace(rnorm(rows), 2, NA), b = numbers + rnorm(rows), few = rep_len(letters[1:3], rows),
    many = I(factor(sample(40, rows, TRUE)))
  )
  members <- sized(5, 2)
  expect_fit_as_on_cpu(table, classes, members = members)
  expect_fit_as_on_cpu(table, numbers, members = members, weights = runif(rows))
})

test_that("other losses and optimizers fit as on the CPU", {
  x <- noise(rows, 4)
  net <- function(units) function(x) tnr_dense(tnr_dense(x, 8, activation = "gelu"), units)
  expect_fit_as_on_cpu(x, rpois(rows, 3), net(1), loss = "poisson", optimizer = tnr_sgd(0.01))
  expect_fit_as_on_cpu(x, noise(rows, 2), net(2), optimizer = tnr_rmsprop())
  expect_fit_as_on_cpu(
    x, numbers, net(1),
    loss = function(prediction, y) abs(prediction - y), optimizer = tnr_adamw()
  )
})

test_that("images fit as on the CPU", {
  side <- sized(32, 8)
  images <- noise(rows, side, side, 3)
  expect_convolution_as_on_cpu(images, classes)
  expect_convolution_as_on_cpu(images, images, function(x) {
    tnr_conv(x, 8, 3, stride = 2, padding = "same") |>
      tnr_batch_norm(activation = "relu") |>
      tnr_conv_transpose(3, 3, stride = 2, padding = "same")
  })
})

test_that("series and volumes fit as on the CPU", {
  expect_convolution_as_on_cpu(noise(rows, sized(64, 8), 2), numbers)
  expect_convolution_as_on_cpu(noise(rows, 4, 4, 4, 1), classes, function(x) {
    tnr_conv(x, 4, 3) |> tnr_pool(2, type = "mean") |> tnr_flatten() |> tnr_dense(2)
  })
})

test_that("sequences of unequal length fit as on the CPU", {
  sequences <- lapply(rep_len(2:sized(20, 4), rows), noise, 3)
  expect_fit_as_on_cpu(sequences, classes, fast = "cudnn_recurrent", tolerance = 2e-2)
  expect_fit_as_on_cpu(sequences, numbers, fast = "cudnn_recurrent", function(x) {
    tnr_lstm(x, 8, sequences = TRUE) |> tnr_lstm(8) |> tnr_dense(1)
  })
  expect_fit_as_on_cpu(sequences, numbers, function(x) {
    x <- tnr_position(tnr_dense(x, 8))
    tnr_layer_norm(x + tnr_attention(x, 2, causal = TRUE)) |> tnr_global_pool() |> tnr_dense(1)
  })
})

test_that("several inputs fit as on the CPU", {
  a <- tnr_input(3, name = "a")
  b <- tnr_input(c(2, 2), name = "b")
  net <- tnr_dense(tnr_concat(tnr_dense(a, 4, activation = "tanh"), tnr_flatten(b)), 1)
  expect_fit_as_on_cpu(list(a = noise(rows, 3), b = noise(rows, 2, 2)), numbers, net)
})
