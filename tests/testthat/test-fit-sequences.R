ragged <- function(lengths, width = 2) lapply(lengths, function(n) random_array(n, width))

recurrent_network <- function(x) x |> tnr_gru(4, bidirectional = TRUE) |> tnr_dense(1)

test_that("a sequence's prediction is that of the network on it alone", {
  set.seed(1)
  networks <- list(recurrent_network, function(x) {
    x |> tnr_conv(4, 3, padding = "same") |> tnr_attention(2) |> tnr_global_pool() |> tnr_dense(1)
  })
  new <- ragged(c(1, 6, 3, 7, 30))
  for (network in networks) {
    fit <- quick_fit(ragged(rep(2:6, 3)), rnorm(15), model = network, scale = FALSE)
    alone <- vapply(new, function(x) {
      model <- engine_symbols(engine_graph(list(network(tnr_input(dim(x))))))
      predictor <- engine_predictor(c(model, list(values = unname(fit$weights))), "cpu")
      c(engine_array(engine_predict(predictor, list(tnr_tensor(array(x, c(1, dim(x))))), 1)[[1]]))
    }, 0)
    expect_equal(predict(fit, new), alone, tolerance = 1e-5)
    expect_equal(predict(fit, new[3]), alone[3], tolerance = 1e-5)
    expect_identical(predict(fit, list()), numeric())
  }
})

test_that("padding changes neither scaling nor training", {
  set.seed(1)
  x <- lapply(ragged(rep(1:5, 4)), `+`, 100)
  y <- rnorm(20)
  fit <- quick_fit(x, y)
  expect_equal(fit$predictors$center, colMeans(do.call(rbind, x)))
  expect_equal(fit$predictors$scale, apply(do.call(rbind, x), 2, sd))
  weights <- seeded_weights(x, y, model = recurrent_network)
  for (steps in c(NA, 2, 17)) {
    model <- recurrent_network(tnr_input(c(steps, 2)))
    expect_equal(seeded_weights(x, y, model = model), weights, tolerance = 1e-4)
  }
  expect_length(quick_fit(x, y, validation = list(ragged(c(2, 9)), 1:2))$history$validation_loss, 2)
})

test_that("sequences come as data frames, vectors or arrays too", {
  set.seed(1)
  frames <- split(mtcars[c("wt", "hp")], mtcars$carb)
  fit <- quick_fit(frames, 1:6)
  expected <- predict(fit, frames)
  expect_named(expected, names(frames))
  expect_identical(predict(fit, split(rev(mtcars), mtcars$carb)), expected)
  expect_identical(predict(fit, lapply(frames, function(x) unname(as.matrix(x)))), expected)

  vectors <- lapply(3:8, rnorm)
  expect_identical(
    seeded_weights(vectors, 1:6, model = recurrent_network),
    seeded_weights(lapply(vectors, matrix), 1:6, model = recurrent_network)
  )
  x <- random_array(6, 4, 2)
  fit <- quick_fit(x, 1:6, model = recurrent_network(tnr_input(c(NA, 2))))
  expect_length(predict(fit, random_array(3, 9, 2)), 3)
  fit <- quick_fit(asplit(x, 1), 1:6)
  expect_identical(predict(fit, x), predict(fit, asplit(x, 1)))
})

test_that("sequences of words are embedded, and matched by level", {
  set.seed(1)
  words <- lapply(rep(2:6, 20), sample, x = letters[1:5], replace = TRUE)
  y <- vapply(words, function(one) one[length(one)] == "a", NA)
  network <- function(x) x |> tnr_embedding(5, 4) |> tnr_gru(8) |> tnr_dense(2)
  expect_identical(
    seeded_weights(words, y, model = network),
    seeded_weights(lapply(words, match, letters), y, model = network(tnr_input(NA)))
  )
  padded <- quick_fit(matrix(1:4, 2), c(TRUE, FALSE), model = network(tnr_input(NA)))
  expect_identical(dim(predict(padded, matrix(1:5, 1), "prob")), 1:2)
  expect_error(predict(padded, matrix(2:6, 1)), "the value 6", class = "tnr_error_data")
  fit <- quick_fit(words, y, epochs = 20, optimizer = tnr_adam(0.01))
  expect_identical(predict(fit, lapply(words, factor)), factor(y))
  expect_warning(predict(fit, list(c("a", "B"))), "\"b\" for \"B\"")
})

test_that("sequences that do not suit are named", {
  set.seed(1)
  x <- ragged(2:4)
  fit <- quick_fit(x, 1:3)
  flat <- quick_fit(x, 1:3, model = function(x) tnr_dense(tnr_flatten(x), 1))
  expect_length(predict(flat, x[1]), 1)
  embedding <- function(x) recurrent_network(tnr_embedding(x, 5, 2))
  expect_snapshot({
    show_error(quick_fit(list(a = 1:2, b = numeric()), 1:2), "data")
    show_error(quick_fit(list(diag(2), cbind(1, c(2, NA))), 1:2), "data")
    show_error(quick_fit(list(diag(2), diag(3)), 1:2), "shape")
    show_error(quick_fit(split(iris, iris$Species), 1:3), "data")
    show_error(quick_fit(list(1:2, c(3, 6)), 1:2, model = embedding), "data")
    show_error(quick_fit(x, 1:3, model = recurrent_network(tnr_input(c(NA, 3)))), "shape")
    show_error(predict(fit, x[[1]]), "argument")
    show_error(predict(flat, ragged(5)), "shape")
  })
})

test_that("longer sequences train as if the network had been built for them", {
  set.seed(1)
  short <- ragged(rep(2:3, 3))
  long <- ragged(c(2, 5, 9, 4, 7, 3))
  y <- rnorm(6)
  next_batch <- function(i, epoch) if (i <= 2) list(if (epoch == 2 && i == 1) long else short, y)
  both <- lapply(c(NA, 9), function(steps) {
    model <- tnr_input(c(steps, 2)) |> tnr_dense(3) |> tnr_dropout(0) |> recurrent_network()
    set.seed(2)
    first <- quick_fit(next_batch, model = model, members = 2, epochs = 3)
    list(first$weights, quick_fit(long, y, model = first, validation = list(short, y))$weights)
  })
  expect_equal(both[[1]], both[[2]], tolerance = 1e-4)

  flat <- quick_fit(short, y, model = function(x) tnr_dense(tnr_flatten(x), 1))
  expect_error(quick_fit(long, y, model = flat), "flatten_1", class = "tnr_error_shape")
})

test_that("sequences are never padded beyond the learned positions", {
  set.seed(1)
  network <- function(x) recurrent_network(tnr_position(x, "learned", steps = 7))
  for (model in list(network, network(tnr_input(c(NA, 2))))) {
    fit <- quick_fit(ragged(3:5), 1:3, model = model)
    expect_length(predict(fit, ragged(6:7)), 2)
    expect_error(predict(fit, ragged(8)), "a sequence has 8", class = "tnr_error_shape")
  }
})

test_that("lists that cannot work as they seem to are pointed out", {
  set.seed(1)
  last_step <- tnr_dense(tnr_gru(tnr_input(c(4, 2)), 3, sequences = TRUE)[, 4, ], 1)
  expect_warning(quick_fit(ragged(2:4), 1:3, model = last_step), "takes step 4, which is padding")
  fit <- expect_no_warning(quick_fit(random_array(3, 4, 2), 1:3, model = last_step))
  expect_error(predict(fit, ragged(2:4)), "train on a list too", class = "tnr_error_data")
  expect_error(quick_fit(ragged(2:3), list(1:2, 1:3)), "each step", class = "tnr_error_data")
})
