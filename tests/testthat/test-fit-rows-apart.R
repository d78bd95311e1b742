# A row's prediction depends on nothing but that row.

set.seed(1)
codes <- lapply(1:30, function(i) sample(5, sample(2:6, 1), TRUE))
padded <- function(before, after) {
  do.call(rbind, lapply(codes, function(x) c(rep(0, before), x, rep(0, after + 6 - length(x)))))
}
embedded <- tnr_input(NA) |> tnr_embedding(5, 4)
readers <- list(
  embedded |> tnr_lstm(3, bidirectional = TRUE), embedded |> tnr_global_pool(),
  embedded |> tnr_position() |> tnr_attention(2) |> tnr_global_pool(),
  embedded |> tnr_conv(3, 2, padding = "same") |> tnr_gru(2)
)

test_that("zeros round a sequence of codes change nothing, in training, prediction or an export", {
  y <- stats::rnorm(30)
  path <- withr::local_tempfile()
  for (reader in readers) {
    fit_to <- function(x) withr::with_seed(1, quick_fit(x, y, model = tnr_dense(reader, 1)))
    from_list <- fit_to(codes)
    from_matrix <- fit_to(padded(1, 2))
    expected <- predict(from_list, codes)
    tnr_write_onnx(from_matrix, path)
    for (x in list(padded(0, 0), padded(0, 9), padded(4, 1))) {
      expect_equal(predict(from_list, x), expected, tolerance = 1e-5)
      expect_equal(predict(from_matrix, x), expected, tolerance = 1e-4)
      expect_equal(c(tnr_run(tnr_read_onnx(path), x)[[1]]), expected, tolerance = 1e-4)
    }
  }
})

test_that("codes of a fixed width may be padded at either end", {
  model <- tnr_input(8) |> tnr_embedding(5, 4) |> tnr_gru(3) |> tnr_dense(1)
  fit <- quick_fit(padded(0, 2), stats::rnorm(30), model = model)
  expect_equal(predict(fit, padded(2, 0)), predict(fit, padded(0, 2)))
})

test_that("zeros pad an array of numbers only where training had no such steps", {
  fit <- quick_fit(codes, stats::rnorm(30))
  expect_equal(predict(fit, array(padded(1, 3), c(30, 10, 1))), predict(fit, codes))
  with_zeros <- asplit(padded(0, 1), 1)
  fit <- quick_fit(with_zeros, stats::rnorm(30))
  expect_equal(predict(fit, array(padded(0, 1), c(30, 7, 1))), predict(fit, with_zeros))
})

test_that("the features of an array go by name", {
  x <- array(stats::rnorm(240), c(20, 4, 3), list(NULL, NULL, c("a", "b", "c")))
  y <- stats::rnorm(20)
  batches <- function(i) if (i < 3) list(x[, , if (i == 1) 1:3 else 3:1], y)
  for (fit in list(quick_fit(x, y), tnr_fit(batches, epochs = 1))) {
    expect_identical(predict(fit, x[, , c(3, 1, 2)]), predict(fit, unname(x)))
    expect_error(predict(fit, x[, , c(1, 1, 2)]), "lacks the column `c`", class = "tnr_error_data")
  }
})

test_that("a row predicts the same alone as among others, in random networks", {
  layers <- list(
    function(x) tnr_batch_norm(x), function(x) tnr_layer_norm(x), function(x) tnr_dropout(x, 0.3),
    function(x) tnr_conv(x, 2, 2, padding = "same"), function(x) tnr_gru(x, 2, sequences = TRUE),
    function(x) x + tnr_attention(x, 1), function(x) x + tnr_rnorm(x), function(x) tnr_softmax(x)
  )
  for (seed in 1:12) {
    set.seed(seed)
    x <- lapply(sample(2:7, 12, TRUE), random_array, 2)
    y <- if (seed %% 2 == 0) stats::rnorm(12) else gl(3, 4)
    body <- Reduce(function(x, layer) layer(x), sample(layers, 3), tnr_input(c(NA, 2)))
    fit <- quick_fit(x, y, model = tnr_dense(tnr_global_pool(body), max(nlevels(y), 1)))
    x[[12]] <- random_array(20, 2)
    alone <- do.call(rbind, lapply(x, function(one) predict_matrix(fit, list(one))))
    expect_equal(alone, predict_matrix(fit, x), tolerance = 1e-5)
  }
})

test_that("predicting classes takes memory for a batch, not for every row's scores", {
  classes <- rep(sprintf("c%d", 1:1000), 2)
  fit <- suppressWarnings(quick_fit(matrix(1:2000), classes, model = tnr_dense(tnr_input(1), 1000)))
  x <- matrix(stats::runif(6e4, 0, 2000))
  before <- gc(reset = TRUE)["Vcells", "used"]
  predicted <- predict(fit, x)
  expect_lt(gc()["Vcells", "max used"] - before, 6e4 * 1000 / 2)
  last <- predict(fit, x[59991:60000, ], "prob")
  expect_identical(as.integer(predicted[59991:60000]), max.col(last, "first"))
})
