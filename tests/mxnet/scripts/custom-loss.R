library(mxnet)
data(BostonHousing, package = "mlbench")

x <- scale(data.matrix(BostonHousing[, -14]))
y <- BostonHousing$medv
held <- seq(3, nrow(x), by = 3)

# The pinball loss, whose minimum is a quantile: nine prices in ten should fall below the curve.
level <- 0.9
data <- mx.symbol.Variable("data")
label <- mx.symbol.Variable("label")
fc1 <- mx.symbol.FullyConnected(data, num_hidden = 14, name = "fc1")
tanh1 <- mx.symbol.Activation(fc1, act_type = "tanh", name = "tanh1")
fc2 <- mx.symbol.FullyConnected(tanh1, num_hidden = 1, name = "fc2")
miss <- label - mx.symbol.Reshape(fc2, shape = 0)
loss <- mx.symbol.MakeLoss((mx.symbol.abs(miss) + (2 * level - 1) * miss) / 2, name = "pinball")

mx.set.seed(0)
model <- mx.model.FeedForward.create(loss, X = x[-held, ], y = y[-held], ctx = mx.cpu(),
                                     num.round = 30, array.batch.size = 20, optimizer = "adam",
                                     learning.rate = 0.02, array.layout = "rowmajor",
                                     initializer = mx.init.Xavier(), verbose = FALSE)

# The model's output is the loss, so predictions come from the layer before it.
layers <- internals(model$symbol)
predictor <- list(symbol = layers[[match("fc2_output", outputs(layers))]],
                  arg.params = model$arg.params, aux.params = model$aux.params)
class(predictor) <- "MXFeedForwardModel"
preds <- predict(predictor, x[held, ], array.layout = "rowmajor")
