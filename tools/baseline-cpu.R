library(tnr)
stopifnot(!tnr_features()[["avx2"]])

set.seed(1)
fit <- tnr_fit(Species ~ ., iris, epochs = 30)
stopifnot(mean(predict(fit, iris) == iris$Species) > 0.85)

bright <- rep(c(FALSE, TRUE), 32)
images <- array(rnorm(64 * 64, sd = 0.5) + bright, c(64, 8, 8, 1))
net <- tnr_input(c(8, 8, 1)) |>
  tnr_conv(4, kernel = 3) |>
  tnr_batch_norm(activation = "relu") |>
  tnr_pool(2) |>
  tnr_flatten() |>
  tnr_dense(2)
fit <- tnr_fit(images, factor(bright), model = net, epochs = 15, batch_size = 16, validation = 0,
               optimizer = tnr_adam(0.01))
stopifnot(mean(predict(fit, images) == bright) > 0.9)
cat("Both networks fitted without AVX2.\n")
