recurrent_layers <- list(lstm = tnr_lstm, gru = tnr_gru)

test_that("recurrent layers match loops in base R, in both directions", {
  set.seed(1)
  x <- random_array(7, 4, 3) / 2
  for (cell in names(recurrent_layers)) {
    for (sequences in c(FALSE, TRUE)) {
      run <- run_layers(x, function(x) recurrent_layers[[cell]](x, 5, sequences, TRUE))
      direction <- function(weights, reverse) {
        settings <- list(cell = cell, reverse = reverse, sequences = sequences)
        do.call(loop_recurrent_layer, c(list(x), weights, settings))
      }
      expected <- c(direction(run$weights[1:4], FALSE), direction(run$weights[5:8], TRUE))
      expect_equal(run$output, array(expected, c(7, if (sequences) 4, 10)), tolerance = 1e-5)
    }
  }
})

test_that("padding changes no output and gets no gradient", {
  set.seed(2)
  inputs <- recurrent_inputs("lstm", n = 4, steps = 5, features = 2, units = 3)[-2]
  lengths <- c(5L, 1L, 0L, 3L)
  padding <- slice.index(inputs[[1]], 2) > lengths
  padded <- lapply(replace(inputs, 1, list(replace(inputs[[1]], padding, NaN))), tnr_tensor)
  for (reverse in c(FALSE, TRUE)) {
    for (sequences in c(FALSE, TRUE)) {
      attrs <- list(cell = "lstm", reverse = reverse, sequences = sequences)
      run <- function(inputs) engine_apply("recurrent_layer", c(inputs, list(lengths)), attrs)
      reference <- function(x) {
        do.call(loop_recurrent_layer, c(list(x), inputs[-1], list(lengths), attrs))
      }
      expect_holds(run(padded), reference(inputs[[1]]), 1e-5)
      gradients <- lapply(tnr_grad(function(inputs) sum(run(inputs)^2))(padded), as.array)
      expect_true(all(is.finite(unlist(gradients))))
      expected <- finite_gradient(function(x) sum(reference(x)^2), inputs[[1]])
      expect_equal(gradients[[1]], expected, tolerance = 1e-4)
    }
  }
})

test_that("weights have names, and an LSTM starts by remembering", {
  set.seed(3)
  net <- tnr_input(c(3, 2)) |> tnr_lstm(2, bidirectional = TRUE, name = "reader") |> tnr_dense(1)
  weights <- tnr_weights(untrained_fit(random_array(8, 3, 2), rnorm(8), net))
  names <- c("kernel", "recurrent_kernel", "bias", "recurrent_bias")
  expect_named(weights[1:8], paste0("reader.", c(names, paste0("reverse_", names))))
  expect_equal(c(weights$reader.reverse_bias), c(0, 0, 1, 1, 0, 0, 0, 0))
})

test_that("recurrent layers learn what came first in a sequence", {
  set.seed(4)
  x <- random_array(400, 8, 1)
  y <- x[, 1, 1] > 0
  for (layer in recurrent_layers) {
    net <- tnr_input(c(8, 1)) |> layer(8) |> tnr_dense(2)
    fit <- quick_fit(x, y, model = net, epochs = 20, batch_size = 32, optimizer = tnr_adam(0.02))
    expect_gt(mean(predict(fit, x) == y), 0.93)
  }
})

test_that("recurrent layers say what they need", {
  steps <- tnr_input(c(5, 2))
  expect_snapshot({
    show_error(tnr_lstm(tnr_input(5), 4), "shape")
    show_error(tnr_gru(tnr_lstm(steps, 4), 4), "shape")
    show_error(tnr_gru(tnr_input(c(5, 5, 1)), 4), "shape")
    show_error(tnr_lstm(steps), "argument")
    show_error(tnr_lstm(steps, 0), "argument")
    show_error(tnr_gru(steps, 4, sequences = "yes"), "argument")
    tnr_lstm(tnr_gru(steps, 3, sequences = TRUE, bidirectional = TRUE), 4)
  })
})
