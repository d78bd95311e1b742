score <- function(metric, label, pred) {
  metric$get(metric$update(mx.nd.array(label), mx.nd.array(pred), metric$init()))$value
}

# The environment that a callback gets, with these values of a metric.
loop_with <- function(train, eval = NULL) {
  list2env(list(
    metric = mx.metric.mse, train.metric = c(1, train), eval.metric = if (!is.null(eval)) c(1, eval)
  ))
}

test_that("the built-in metrics have their usual values", {
  label <- c(0, 1, 1, 0)
  pred <- matrix(c(0.25, 0.75, 0.5, 0.125), 1)
  expect_equal(score(mx.metric.mse, label, pred), mean((label - pred)^2))
  expect_equal(score(mx.metric.rmse, label, pred), sqrt(mean((label - pred)^2)))
  expect_equal(score(mx.metric.mae, label, pred), 9 / 32)
  expect_equal(score(mx.metric.rmsle, label, pred), sqrt(mean(log((1 + pred) / (1 + label))^2)))
  expect_equal(score(mx.metric.logloss, label, pred), -mean(dbinom(label, 1, pred, log = TRUE)))
  expect_equal(score(mx.metric.logloss, c(0, 1), c(0, 1)), 0)
  expect_equal(score(mx.metric.logistic_acc, label, pred), 0.75)
  classes <- cbind(c(4, 2, 2), c(1, 1, 6), c(3, 3, 2), c(2, 4, 2)) / 8
  expect_equal(score(mx.metric.accuracy, c(0, 2, 1, 0), classes), 0.5)
  expect_equal(score(mx.metric.Perplexity, c(0, -1, -1, 2), classes), sqrt(8))
  expect_equal(score(mx.metric.top_k_accuracy, c(0, 1, 2, 6), matrix(1:7, 7, 4)), 0.5)
  expect_equal(score(mx.metric.top_k_accuracy, c(4, 5), matrix(1, 7, 2)), 0.5)
  expect_equal(score(mx.metric.accuracy, c(0, 1), matrix(NaN, 2, 2)), 0)
})

test_that("accuracy takes classes from the channels of a map", {
  withr::local_seed(1)
  pred <- array(runif(60), c(5, 3, 4))
  expect_equal(score(mx.metric.accuracy, apply(pred, c(1, 3), which.max) - 1, pred), 1)
})

test_that("a metric is the plain mean over batches, and names outputs that do not suit it", {
  metric <- mx.metric.rmse
  state <- metric$update(mx.nd.zeros(4), mx.nd.ones(4), metric$init())
  state <- metric$update(mx.nd.zeros(1), mx.nd.ones(1) * 3, state)
  expect_equal(metric$get(state), list(name = "rmse", value = 2))
  expect_error(score(metric, 1:4, matrix(0, 2, 4)), "2 x 4", class = "tnr_error_shape")
  expect_error(score(mx.metric.accuracy, diag(3), diag(3)), "accuracy", class = "tnr_error_shape")
})

test_that("custom metrics work whether written for R arrays or for NDArrays", {
  styles <- list(
    function(label, pred) mean(abs(label - pred)),
    function(label, pred) mean(abs(label - pred[1, ])),
    function(label, pred) mean(abs(as.vector(as.array(label)) - as.array(pred))),
    function(label, pred) sum(abs(c(as.array(label)) - c(as.array(pred)))) / dim(label),
    function(label, pred) mx.nd.mean(mx.nd.abs(label - mx.nd.reshape(pred, shape = -1))),
    function(label, pred) {
      pred <- mx.nd.reshape(pred, shape = -1)
      as.array(mx.nd.sum(mx.nd.abs(label - pred)) / length(label))
    }
  )
  for (feval in styles) {
    metric <- mx.metric.custom("mae", feval)
    for (i in 1:2) expect_equal(expect_silent(score(metric, 1:3, matrix(c(2, 2, 8), 1))), 2)
  }
})

test_that("a custom metric's own faults and warnings reach the user", {
  run <- function(feval) score(mx.metric.custom("mine", feval), 1:2, 1:2)
  expect_error(run(function(label, pred) stop("oops")), "`mine`.*oops", class = "tnr_error")
  expect_error(run(function(label, pred) label - pred), "one number", class = "tnr_error")
  expect_warning(run(function(label, pred) as.numeric("a")), "NA")
})

test_that("the logger collects values each round, or each period of batches", {
  logger <- mx.metric.logger$new()
  callback <- mx.callback.log.train.metric(5, logger)
  expect_true(expect_silent(callback(1, 0, loop_with(1, 2))))
  expect_silent(callback(2, 4, loop_with(7)))
  expect_message(callback(2, 5, loop_with(3)), "Batch [5] Train-mse=3", fixed = TRUE)
  expect_equal(list(logger$train, logger$eval), list(c(1, 3), 2))
  expect_length(mx.metric.logger$new()$train, 0)
})

test_that("the speedometer reports at its frequency in each round", {
  callback <- mx.callback.log.speedometer(10, frequency = 2)
  lines <- capture_messages(for (round in 1:2) for (i in 1:5) callback(round, i, loop_with(1)))
  expect_match(lines, "^Batch \\[[24]\\] Speed: .* samples/sec Train-mse=1")
  expect_length(lines, 4)
})

test_that("early stopping watches thresholds and bad rounds, and can be used again", {
  goes_on <- function(callback, values) {
    vapply(seq_along(values), function(i) callback(i, 0, loop_with(-values[i], values[i])), NA)
  }
  patient <- mx.callback.early.stop(bad.steps = 2)
  expect_equal(which(!goes_on(patient, c(3, 4, 2, 2, 5, NaN))), 6)
  expect_equal(which(!goes_on(patient, c(9, 8, 7, 8, 8))), 5)
  rising <- mx.callback.early.stop(bad.steps = 1, maximize = TRUE)
  expect_equal(which(!goes_on(rising, c(1:3, 2))), 4)
  expect_equal(which(!goes_on(mx.callback.early.stop(eval.metric = 2), 3:1)), 3)
  expect_equal(which(!goes_on(mx.callback.early.stop(train.metric = -2, maximize = TRUE), 3:1)), 3)
  expect_warning(expect_true(patient(1, 0, loop_with(1))), "eval.data")
})

test_that("callbacks log, save and stop real training", {
  prefix <- file.path(withr::local_tempdir(), "net")
  logger <- mx.metric.logger$new()
  callbacks <- list(
    mx.callback.log.train.metric(1, logger), mx.callback.save.checkpoint(prefix, 2),
    mx.callback.early.stop(train.metric = 0.9, maximize = TRUE)
  )
  mx.set.seed(1)
  model <- mx.mlp(scale(iris[1:4]), as.integer(iris$Species) - 1,
    hidden_node = 8, out_node = 3, num.round = 100, array.batch.size = 50, learning.rate = 0.5,
    array.layout = "rowmajor", eval.metric = mx.metric.accuracy, verbose = FALSE,
    epoch.end.callback = function(...) all(vapply(callbacks, function(f) f(...), NA))
  )
  rounds <- length(logger$train)
  expect_equal(which(logger$train > 0.9), rounds)
  saved <- basename(Sys.glob(paste0(prefix, "-*.params")))
  expect_equal(saved, sprintf("net-%04d.params", seq(2, rounds, 2)))
  expect_named(mx.model.load(prefix, 2)$arg.params, names(model$arg.params), ignore.order = TRUE)
})
