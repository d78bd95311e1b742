library(mxnet)

# Fashion-MNIST, from Debian's package dataset-fashion-mnist.
read.bytes <- function(name, header, count) {
  con <- gzfile(file.path("/usr/share/datasets/fashion-mnist", name), "rb")
  on.exit(close(con))
  as.numeric(readBin(con, "raw", header + count)[-seq_len(header)])
}
train.array <- read.bytes("train-images-idx3-ubyte.gz", 16, 784 * 3000) / 255
dim(train.array) <- c(28, 28, 1, 3000)
train.y <- read.bytes("train-labels-idx1-ubyte.gz", 8, 3000)
test.array <- read.bytes("t10k-images-idx3-ubyte.gz", 16, 784 * 1000) / 255
dim(test.array) <- c(28, 28, 1, 1000)
test.y <- read.bytes("t10k-labels-idx1-ubyte.gz", 8, 1000)

stage <- function(input, filters) {
  conv <- mx.symbol.Convolution(data = input, kernel = c(5, 5), num_filter = filters)
  act <- mx.symbol.Activation(data = conv, act_type = "tanh")
  mx.symbol.Pooling(data = act, pool_type = "max", kernel = c(2, 2), stride = c(2, 2))
}
net <- stage(stage(mx.symbol.Variable("data"), 20), 50)
net <- mx.symbol.FullyConnected(data = mx.symbol.Flatten(data = net), num_hidden = 500)
net <- mx.symbol.Activation(data = net, act_type = "tanh")
lenet <- mx.symbol.SoftmaxOutput(data = mx.symbol.FullyConnected(data = net, num_hidden = 10))

devices <- lapply(1:2, function(i) mx.cpu(i))
mx.set.seed(0)
model <- mx.model.FeedForward.create(lenet, X = train.array, y = train.y, ctx = devices,
                                     num.round = 3, array.batch.size = 50,
                                     learning.rate = 0.05, momentum = 0.9, wd = 0.00001,
                                     initializer = mx.init.uniform(0.07),
                                     eval.metric = mx.metric.accuracy,
                                     batch.end.callback = mx.callback.log.speedometer(50, 20),
                                     epoch.end.callback = mx.callback.log.train.metric(100))
pred.label <- max.col(t(predict(model, test.array))) - 1
