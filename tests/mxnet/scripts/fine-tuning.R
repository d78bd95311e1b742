library(mxnet)
data(Satellite, package = "mlbench")

# Learn six kinds of ground, and save the model.
set.seed(1)
Satellite <- Satellite[sample(nrow(Satellite)), ]
x <- t(scale(data.matrix(Satellite[, 1:36])))
net <- mx.symbol.FullyConnected(mx.symbol.Variable("data"), num_hidden = 32, name = "fc1")
net <- mx.symbol.Activation(mx.symbol.BatchNorm(net, name = "bn1"), act_type = "relu",
                            name = "features")
net <- mx.symbol.SoftmaxOutput(mx.symbol.FullyConnected(net, num_hidden = 6, name = "fc2"),
                               name = "softmax")
mx.set.seed(0)
first <- mx.model.FeedForward.create(net, x[, 1:3000], as.integer(Satellite$classes[1:3000]) - 1,
                                     num.round = 4, learning.rate = 0.1, momentum = 0.9,
                                     array.layout = "colmajor", initializer = mx.init.Xavier())
mx.model.save(first, "ground", 4)

# Load it, and put a new last layer on it for another question: is the soil damp?
loaded <- mx.model.load("ground", iteration = 4)
layers <- loaded$symbol$get.internals()
features <- layers$get.output(which(layers$outputs == "features_output"))
new.net <- mx.symbol.FullyConnected(data = features, num_hidden = 2, name = "damp")
new.net <- mx.symbol.SoftmaxOutput(data = new.net, name = "softmax")
start <- mx.model.init.params(symbol = new.net, input.shape = list(data = c(36, 20)),
                              output.shape = NULL, initializer = mx.init.uniform(0.1),
                              ctx = mx.cpu())$arg.params
kept <- intersect(names(start), names(loaded$arg.params))
start[kept] <- loaded$arg.params[kept]

damp <- as.numeric(grepl("damp", Satellite$classes))
model <- mx.model.FeedForward.create(new.net, x[, 3001:3200], damp[3001:3200], num.round = 8,
                                     array.batch.size = 20, array.layout = "colmajor",
                                     learning.rate = 0.05, momentum = 0.9, arg.params = start,
                                     aux.params = loaded$aux.params,
                                     fixed.param = c("fc1_weight", "fc1_bias"),
                                     eval.metric = mx.metric.accuracy)
saveRDS(mx.serialize(model), "damp.rds")
model <- mx.unserialize(readRDS("damp.rds"))
test.y <- damp[4001:6000]
pred.label <- max.col(t(predict(model, x[, 4001:6000], array.layout = "colmajor"))) - 1
