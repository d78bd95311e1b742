# The main job, from the binary zip.
source("harness.R")

# Each image has a bright row or a bright column, somewhere.
stripes <- function(count) {
  labels <- factor(rep_len(c("row", "column"), count))
  images <- array(rnorm(count * 144, sd = 0.3), c(count, 12, 12, 1))
  for (i in seq_len(count)) {
    at <- sample(12, 1)
    if (labels[i] == "row") images[i, at, , 1] <- 2 else images[i, , at, 1] <- 2
  }
  list(images = images, labels = labels)
}

check("iris is fitted, and predicted again after saving", {
  set.seed(1)
  held_out <- sample(150, 30)
  fit <- tnr_fit(Species ~ ., iris[-held_out, ], verbose = FALSE)
  predicted <- predict(fit, iris[held_out, ])
  stopifnot(mean(predicted == iris$Species[held_out]) > 0.85)
  file <- file.path(root, user_name, "fit.rds")
  saveRDS(fit, file)
  expect_equal(predict(readRDS(file), iris[held_out, ]), predicted)
})

# The wide kernels would crash here if they moved a vector to a misaligned stack.
best <- tnr:::engine_option("best_instruction_set")
for (level in 0:best) {
  tnr:::engine_option("instruction_set", level)
  kernels <- tnr_devices()$name[1]

  check(paste("a convolutional network learns on two threads:", kernels), {
    set.seed(1)
    tnr_threads(2)
    net <- tnr_input(c(12, 12, 1)) |> tnr_conv(16, kernel = 3) |> tnr_batch_norm("relu") |>
      tnr_pool(2) |> tnr_conv(16, kernel = 3, activation = "tanh") |> tnr_flatten() |>
      tnr_dropout(0.1) |> tnr_dense(2)
    train <- stripes(400)
    test <- stripes(100)
    fit <- tnr_fit(train$images, train$labels, model = net, epochs = 10, verbose = FALSE)
    stopifnot(mean(predict(fit, test$images) == test$labels) > 0.95)
  })

  check(paste("fits saved on Linux give Linux's predictions:", kernels), expect_saved_predictions())

  check(paste("tensors agree with base R:", kernels), {
    set.seed(1)
    x <- matrix(rnorm(301 * 257), 301)
    tensor <- tnr_tensor(x)
    expect_equal(as.array(tensor %*% t(tensor)), x %*% t(x), tolerance = 1e-5)
    expect_equal(as.array(tanh(tensor) + exp(tensor)), tanh(x) + exp(x), tolerance = 1e-5)
  })
}

check("an error in the engine becomes a classed R error", {
  error <- tryCatch(solve(tnr_tensor(matrix(0, 3, 2))), error = identity)
  stopifnot(inherits(error, "tnr_error"))
  error <- tryCatch(tnr_tensor(1, device = "cuda"), error = identity)
  stopifnot(inherits(error, "tnr_error"))
  expect_text(conditionMessage(error), "driver", "tnr_doctor()")
})

finish()
