rates_of <- function(schedule, epochs = 6, steps = 1) {
  settings <- list(schedule = read_schedule(schedule), epochs = epochs, optimizer = tnr_sgd(2))
  unlist(lapply(seq_len(epochs), function(epoch) epoch_rates(settings, epoch, steps)))
}

test_that("each schedule follows its formula", {
  expect_equal(rates_of("constant"), rep(2, 6))
  expect_equal(rates_of("cosine", 3, 2), 1 + cos(pi * (1:6 - 0.5) / 6))
  expect_equal(rates_of("one_cycle", 20), c(0.5, 1.5, 1 + cos(pi * (1:18 - 0.5) / 18)))
  expect_equal(rates_of("step"), rep(c(2, 0.2, 0.02), each = 2))
  expect_equal(rates_of("exponential"), 2 * 0.01^(0:5 / 6))
  expect_equal(rates_of(tnr_schedule("step", factor = 0.5, every = 4)), c(2, 2, 2, 2, 1, 1))
  expect_equal(rates_of(tnr_schedule("exponential", factor = 0.5)), 2 / 2^(0:5))
  expect_equal(rates_of(tnr_schedule(warmup = 2), 3, 2), c(0.25, 0.75, 1.25, 1.75, 2))
  expect_equal(rates_of(tnr_schedule("cosine", warmup = 2), 2), c(0.5, 1.5))
  expect_equal(rates_of(function(epoch, lr, epochs) lr * epoch / epochs), 1:6 / 3)
})

test_that("training takes its steps at the schedule's rates", {
  x <- scale(cars$speed)
  y <- cars$dist / 50
  rates <- c(0.1, 0.3, 0.05)
  line <- function(x) tnr_dense(x, 1)
  w <- unlist(before_and_after(x, y, line, tnr_sgd(1), 1)$start)
  run <- before_and_after(x, y, line, tnr_sgd(1), 3, schedule = function(epoch) rates[epoch])
  design <- cbind(x, 1)
  for (rate in rates) w <- w - rate * 2 * colMeans(design * drop(design %*% w - y))
  expect_equal(unlist(tnr_weights(run$fit)), w, tolerance = 1e-5)
  expect_equal(run$fit$history$lr, rates)
})

test_that("clip bounds the norm of the whole gradient, and leaves a small one alone", {
  x <- scale(cars$speed)
  step_with <- function(clip) {
    run <- before_and_after(x, cars$dist, function(x) tnr_dense(x, 1), tnr_sgd(1, clip = clip), 1)
    unlist(tnr_weights(run$fit)) - unlist(run$start)
  }
  free <- step_with(Inf)
  expect_equal(step_with(0.5), 0.5 * free / sqrt(sum(free^2)), tolerance = 1e-4)
  expect_equal(step_with(1e4), free, tolerance = 1e-6)
  expect_identical(format(tnr_adam(0.1, clip = 1)), "tnr_adam(lr = 0.1, clip = 1)")
})

test_that("schedules that cannot work are explained", {
  expect_error_snapshot({
    rates_of("linear")
    rates_of(function(epoch) c(0.1, 0.01)[epoch])
    rates_of(function(epoch) stop("no luck"))
    tnr_schedule("cosine", factor = 0.5)
    tnr_schedule("step", factor = 2)
    tnr_adam(clip = 0)
  })
  expect_output(print(tnr_schedule("step", every = 3)), "(\"step\", every = 3)", fixed = TRUE)
})
