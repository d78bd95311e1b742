profiled_fit <- function(x, y, model) {
  tnr_fit(x, y, model = model, epochs = 1, batch_size = 8, validation = 0, device = "cpu")
}

# The operations that the rows of this operator and pass stand for.
operations_in <- function(profile, operator, pass) {
  rows <- profile[profile$operator == operator & profile$pass == pass, ]
  sum(rows$gflops * rows$ms * 1e6, na.rm = TRUE)
}

test_that("a profile counts each layer's products, in each pass", {
  set.seed(1)
  net <- tnr_input(c(6, 6, 2)) |>
    tnr_conv(4, 3, padding = "valid", activation = "relu") |>
    tnr_batch_norm() |>
    tnr_pool(2) |>
    tnr_flatten() |>
    tnr_dense(3, name = "last")
  fit <- profiled_fit(array(rnorm(16 * 72), c(16, 6, 6, 2)), factor(rep_len(1:3, 16)), net)
  before <- list(serialize(fit, NULL), .Random.seed)
  profile <- tnr_profile(fit, seconds = 0.01)
  expect_identical(list(serialize(fit, NULL), .Random.seed), before)

  expect_named(profile, c("operator", "pass", "calls", "ms", "share", "gflops"))
  expect_equal(sum(profile$share), 1)
  expect_false(is.unsorted(rev(profile$ms)))
  conv <- 2 * 8 * 4 * 4 * 4 * 18
  dense <- 2 * 8 * 16 * 3
  expect_equal(operations_in(profile, "conv", "forward"), conv)
  expect_equal(operations_in(profile, "conv", "backward"), conv)
  expect_equal(operations_in(profile, "dense", "forward"), dense)
  expect_equal(operations_in(profile, "dense", "backward"), 2 * dense)
  expect_setequal(profile$pass[profile$operator == "pool"], c("forward", "backward"))
  expect_identical(profile$pass[profile$operator == "optimizer"], "update")
  expect_false("other" %in% profile$operator)
  expect_output(print(profile), "A training step on 8 rows on the CPU: .* GFLOP/s")
  expect_output(print(profile[1:2]), "operator")

  layers <- tnr_profile(fit, "prediction", by = "layer", batch_size = 16, seconds = 0.01)
  expect_identical(unique(layers$pass), "forward")
  expect_identical(layers$layer[layers$operator == "dense"], "last")
  expect_equal(operations_in(layers, "conv", "forward"), 2 * conv)
})

test_that("a profile makes up valid codes, lengths and outcomes", {
  set.seed(1)
  net <- tnr_input(NA) |> tnr_embedding(5, 3) |> tnr_lstm(4, sequences = FALSE) |> tnr_dense(1)
  fit <- profiled_fit(lapply(rep(2:5, 4), sample), rnorm(16), net)
  profile <- tnr_profile(fit, seconds = 0.01)
  expect_true("embedding" %in% profile$operator)
  expect_equal(operations_in(profile, "lstm", "forward"), 2 * 8 * 5 * (3 + 4) * 16)

  fit <- tnr_fit(Sepal.Length ~ ., iris, epochs = 1, device = "cpu")
  expect_true(all(c("features", "dense") %in% tnr_profile(fit, seconds = 0.01)$operator))
  expect_error(tnr_profile(fit, "fitting"), "`what`", class = "tnr_error_argument")
  expect_error(tnr_profile(fit, batch_size = 0), "`batch_size`", class = "tnr_error_argument")
  expect_error(tnr_profile(net), "`fit`", class = "tnr_error_argument")
})
