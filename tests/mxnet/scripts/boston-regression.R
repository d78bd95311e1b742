library(mxnet)
data(BostonHousing, package = "mlbench")

x <- scale(data.matrix(BostonHousing[, -14]))
y <- BostonHousing$medv
held <- seq(3, nrow(x), by = 3)
train.x <- x[-held, ]
train.y <- y[-held]
test.x <- x[held, ]
test.y <- y[held]

data <- mx.symbol.Variable("data")
fc1 <- mx.symbol.FullyConnected(data, num_hidden = 24)
act1 <- mx.symbol.Activation(fc1, act_type = "relu")
fc2 <- mx.symbol.FullyConnected(act1, num_hidden = 1)
lro <- mx.symbol.LinearRegressionOutput(fc2)

mx.set.seed(0)
model <- mx.model.FeedForward.create(lro, X = train.x, y = train.y, ctx = mx.cpu(),
                                     num.round = 40, array.batch.size = 20,
                                     learning.rate = 2e-3, momentum = 0.9,
                                     eval.metric = mx.metric.rmse)
preds <- predict(model, test.x)
sqrt(mean((preds - test.y)^2))

# One metric, written for R arrays and for NDArrays. A rate of 0 leaves the weights alone.
mae.r <- mx.metric.custom("mae", function(label, pred) mean(abs(label - pred)))
mae.nd <- mx.metric.custom("mae", function(label, pred) {
  as.array(mx.nd.mean(mx.nd.abs(label - mx.nd.reshape(pred, shape = -1))))
})
maes <- sapply(list(mae.r, mae.nd), function(metric) {
  logger <- mx.metric.logger$new()
  mx.model.FeedForward.create(lro, X = t(test.x), y = test.y, array.layout = "colmajor",
                              arg.params = model$arg.params, num.round = 1,
                              array.batch.size = 24, learning.rate = 0, eval.metric = metric,
                              epoch.end.callback = mx.callback.log.train.metric(1, logger))
  logger$train
})
