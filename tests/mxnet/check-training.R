# Trains networks here and in MXNet's Module, from one start and on the same batches, and compares
# the weights, the moving statistics and the predictions. An argument is a pattern for the runs.
library(tnr)
folder <- tempfile()
dir.create(folder)
set.seed(1)
mx.set.seed(1)
batch_size <- 8
count <- 4 * batch_size
rounds <- 3

data <- mx.symbol.Variable("data")
dense <- function(x, units) mx.symbol.FullyConnected(x, num_hidden = units)
active <- function(x, kind = "tanh") mx.symbol.Activation(x, act_type = kind)
classes <- function(x, ...) mx.symbol.SoftmaxOutput(dense(x, 3), name = "out", ...)
block <- function(x, filters, kind) {
  x <- active(mx.symbol.Convolution(x, kernel = c(3, 2), num_filter = filters), kind)
  mx.symbol.Pooling(x, pool_type = "max", kernel = c(2, 2), stride = c(2, 2))
}
normalised <- function(x) {
  x <- mx.symbol.Convolution(x, kernel = c(3, 3), num_filter = 4, no_bias = TRUE)
  active(mx.symbol.BatchNorm(x, fix_gamma = FALSE), "relu")
}
hidden <- active(dense(data, 6))
mlp <- classes(hidden)
lenet <- classes(mx.symbol.Flatten(block(block(data, 4, "relu"), 5, "tanh")))
squares <- mx.symbol.square(dense(hidden, 2) - mx.symbol.Variable("out_label"))
embedded <- mx.symbol.Embedding(data, input_dim = 7, output_dim = 4)

numbers <- function(...) array(stats::rnorm(prod(...) * count), c(..., count))
codes <- function(levels, ...) array(sample(levels, prod(...) * count, TRUE) - 1, c(..., count))

run <- function(symbol, x = numbers(5), y = codes(3), optimizer = "sgd", ..., devices = 1,
                fixed = character()) {
  settings <- utils::modifyList(list(wd = 0.01), list(...))
  list(
    symbol = symbol, x = x, y = y, optimizer = optimizer, settings = settings, devices = devices,
    fixed = fixed
  )
}

runs <- list(
  sgd = run(mlp, learning.rate = 0.3),
  momentum = run(mlp, learning.rate = 0.1, momentum = 0.9, clip_gradient = 0.05),
  nag = run(mlp, optimizer = "nag", learning.rate = 0.1, momentum = 0.9, wd = 0),
  adam = run(mlp, optimizer = "adam", learning.rate = 0.01),
  rmsprop = run(mlp, optimizer = "rmsprop", learning.rate = 0.01, gamma1 = 0.9, epsilon = 1e-4),
  adagrad = run(mlp, optimizer = "adagrad", learning.rate = 0.05, epsilon = 1e-8),
  adadelta = run(mlp, optimizer = "adadelta", rho = 0.9, epsilon = 1e-5),
  fixed = run(mlp, learning.rate = 0.3, fixed = mlp$arguments[2]),
  lenet = run(lenet, numbers(12, 11, 2), learning.rate = 0.05, momentum = 0.9),
  batch_norm = run(classes(normalised(data)), numbers(6, 5, 2), learning.rate = 0.1),
  three_devices = run(
    classes(normalised(data), normalization = "batch"), numbers(6, 5, 2),
    learning.rate = 0.1, devices = 3
  ),
  regression = run(
    mx.symbol.LinearRegressionOutput(dense(hidden, 2), name = "out"),
    y = numbers(2), learning.rate = 0.1
  ),
  logistic = run(
    mx.symbol.LogisticRegressionOutput(dense(hidden, 1), name = "out"),
    y = codes(2), learning.rate = 0.3
  ),
  custom_loss = run(mx.symbol.MakeLoss(squares), y = numbers(2), learning.rate = 0.05),
  embedding = run(classes(embedded), codes(7, 5), learning.rate = 0.3)
)
runs <- runs[grepl(c(commandArgs(TRUE), "")[1], names(runs))]

train <- function(run, name) {
  path <- file.path(folder, name)
  dims <- lapply(list(data = run$x, out_label = run$y), function(x) c(head(dim(x), -1), batch_size))
  start <- mx.model.init.params(run$symbol, dims[1], dims[2], mx.init.Xavier(), mx.cpu())
  untrained <- structure(c(list(symbol = run$symbol), start), class = "MXFeedForwardModel")
  mx.model.save(untrained, path, 0)
  mx.nd.save(list(x = mx.nd.array(run$x), y = mx.nd.array(run$y)), paste0(path, ".data"))
  batches <- mx.io.arrayiter(run$x, run$y, batch_size)
  model <- do.call(mx.model.FeedForward.create, c(run$settings, start, list(
    symbol = run$symbol, X = batches, ctx = lapply(seq_len(run$devices) - 1, mx.cpu),
    num.round = rounds, optimizer = run$optimizer, fixed.param = run$fixed, verbose = FALSE
  )))
  list(start = start$arg.params, model = model, prediction = predict(model, batches))
}

ours <- Map(train, runs, names(runs))
request <- list(batch_size = batch_size, rounds = rounds, runs = lapply(runs, function(run) {
  c(run[c("optimizer", "settings", "devices")], list(fixed = I(run$fixed)))
}))
jsonlite::write_json(request, file.path(folder, "runs.json"), auto_unbox = TRUE, digits = NA)
if (system2(Sys.getenv("TNR_PYTHON"), c("tests/mxnet/run_training.py", folder)) != 0) {
  stop("MXNet failed.")
}

distance <- function(a, b) {
  stopifnot(setequal(names(a), names(b)))
  max(0, unlist(Map(function(a, b) abs(as.array(a) - as.array(b)), a, b[names(a)])))
}

results <- do.call(rbind, Map(function(ours, name) {
  path <- file.path(folder, name)
  theirs <- mx.model.load(path, rounds)
  data.frame(
    moved = distance(ours$start, theirs$arg.params),
    weights = distance(ours$model$arg.params, theirs$arg.params),
    statistics = distance(ours$model$aux.params, theirs$aux.params),
    prediction = distance(list(y = ours$prediction), mx.nd.load(paste0(path, ".prediction")))
  )
}, ours, names(ours)))
print(signif(results, 2))
agrees <- results$moved > 0.01 & do.call(pmax, results[-1]) < 1e-4
cat(sum(agrees, na.rm = TRUE), "of", length(runs), "training runs agree with MXNet.\n")
if (!isTRUE(all(agrees))) quit(status = 1)
