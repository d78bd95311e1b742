test_that("a predictor's prepared weights give the sums of a convolution in doubles", {
  set.seed(1)
  x <- random_array(2, 12, 11, 48)
  for (window in list(c(3, 1), c(5, 1), c(3, 2))) {
    run <- run_layers(x, function(x) {
      tnr_conv(x, 43, kernel = window[1], stride = window[2], padding = "valid")
    })
    operands <- lapply(c(list(x), run$weights), tnr_tensor, dtype = "float64")
    expected <- as.array(engine_apply("conv", operands, list(stride = rep(window[2], 2))))
    expect_lt(max(abs(run$output - expected)), 5e-5 * sqrt(mean(expected^2)))
  }
})
