# The machine may have no network, so the models are written here and read back.

expect_onnx_as_on_cpu <- function(x, network) {
  fit <- tnr_fit(x, rnorm(nrow(x)), network, epochs = 1, validation = 0, device = "cpu")
  path <- withr::local_tempfile(fileext = ".onnx")
  inputs <- stats::setNames(list(x), tnr_write_onnx(fit, path)$inputs$name)
  model <- tnr_read_onnx(path)
  expected <- predict(fit, x, device = "cpu")
  launches <- function() engine_option("count:launches", device = resolve_device("cuda"))
  before <- launches()
  # The later runs are captured and replayed.
  for (run in 1:3) {
    found <- tnr_run(model, inputs, device = "cuda")$prediction
    expect_equal(as.vector(found), expected, tolerance = 1e-4)
  }
  expect_gt(launches(), before)
}

set.seed(1)
rows <- sized(64, 4)

test_that("an ONNX model of images runs as on the CPU", {
  side <- sized(64, 8)
  expect_onnx_as_on_cpu(noise(rows, side, side, 3), function(x) {
    x <- tnr_conv(x, 8, 3, stride = 2, padding = "same") |> tnr_batch_norm(activation = "relu")
    x <- x + tnr_conv(x, 8, 3, padding = "same", groups = 8)
    tnr_pool(x, 2) |> tnr_global_pool() |> tnr_dense(1)
  })
})

test_that("an ONNX model with recurrent layers runs as on the CPU", {
  expect_onnx_as_on_cpu(noise(rows, sized(30, 3), 4), function(x) {
    tnr_lstm(x, 8, sequences = TRUE, bidirectional = TRUE) |> tnr_gru(8) |> tnr_dense(1)
  })
})

test_that("an ONNX transformer runs as on the CPU", {
  expect_onnx_as_on_cpu(noise(rows, sized(30, 3), 8), function(x) {
    x <- tnr_layer_norm(x + tnr_attention(tnr_position(x), 2))
    tnr_dense(x, 16, activation = "gelu") |> tnr_global_pool() |> tnr_dense(1)
  })
})
