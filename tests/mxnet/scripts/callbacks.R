library(mxnet)
data(BostonHousing, package = "mlbench")

x <- scale(data.matrix(BostonHousing[, -14]))
y <- BostonHousing$medv
held <- seq(3, nrow(x), by = 3)

net <- mx.symbol.FullyConnected(mx.symbol.Variable("data"), num_hidden = 1, name = "line")
net <- mx.symbol.LinearRegressionOutput(net)
train <- function(...) {
  mx.set.seed(0)
  mx.model.FeedForward.create(net, X = t(x[-held, ]), y = y[-held], array.layout = "colmajor",
                              eval.data = list(data = t(x[held, ]), label = y[held]),
                              array.batch.size = 24, learning.rate = 0.03,
                              eval.metric = mx.metric.rmse, ...)
}

# Keep a checkpoint each round, and go on from the third.
straight <- train(num.round = 6, epoch.end.callback = mx.callback.save.checkpoint("boston"))
third <- mx.model.load("boston", 3)
resumed <- train(begin.round = 4, num.round = 6, arg.params = third$arg.params,
                 aux.params = third$aux.params)

# Log both errors while the rate falls.
logger <- mx.metric.logger$new()
halving <- mx.lr_scheduler.FactorScheduler(step = 200, factor_val = 0.5)
model <- train(num.round = 30, lr_scheduler = halving,
               epoch.end.callback = mx.callback.log.train.metric(1, logger))
preds <- predict(model, t(x[held, ]), array.layout = "colmajor")

# Stop once the error is below 8, with a callback of one's own and with the built-in one.
errors <- NULL
stop.below <- function(limit) {
  function(iteration, nbatch, env, verbose = TRUE) {
    errors[iteration] <<- env$metric$get(env$eval.metric)$value
    errors[iteration] >= limit
  }
}
own.stop <- train(num.round = 30, epoch.end.callback = stop.below(8))
early.stop <- train(num.round = 30, epoch.end.callback = mx.callback.early.stop(eval.metric = 8))
