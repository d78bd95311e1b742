library(mxnet)

# Noisy 8 by 8 pictures of a bar that lies or stands, in a CSV file with the label first.
set.seed(1)
draw <- function(stands) {
  picture <- matrix(rnorm(64, sd = 60), 8)
  picture[sample(8, 1), ] <- 255
  round(c(stands, if (stands) t(picture) else picture))
}
train.rows <- t(sapply(rbinom(400, 1, 0.5), draw))
test.rows <- t(sapply(rbinom(130, 1, 0.5), draw))
write.table(train.rows, "train.csv", sep = ",", row.names = FALSE, col.names = FALSE)
write.table(test.rows, "test.csv", sep = ",", row.names = FALSE, col.names = FALSE)

PictureIter <- setRefClass("PictureIter",
  fields = c("rows", "side"),
  contains = "Rcpp_MXArrayDataIter",
  methods = list(
    initialize = function(file, side, batch.size) {
      .self$rows <- mx.io.CSVIter(data.csv = file, data.shape = side^2 + 1, batch.size = batch.size)
      .self$side <- side
      .self
    },
    value = function() {
      batch <- as.array(.self$rows$value()$data)
      pixels <- array(batch[-1, ] / 255, c(.self$side, .self$side, 1, ncol(batch)))
      list(data = mx.nd.array(pixels), label = mx.nd.array(batch[1, ]))
    },
    iter.next = function() .self$rows$iter.next(),
    reset = function() .self$rows$reset(),
    num.pad = function() .self$rows$num.pad(),
    finalize = function() .self$rows$finalize()
  )
)
train.iter <- PictureIter$new(file = "train.csv", side = 8, batch.size = 40)
test.iter <- PictureIter$new(file = "test.csv", side = 8, batch.size = 40)

net <- mx.symbol.Convolution(mx.symbol.Variable("data"), kernel = c(3, 3), pad = c(1, 1),
                             num.filter = 6)
net <- mx.symbol.Activation(mx.symbol.BatchNorm(net), act.type = "relu")
net <- mx.symbol.Pooling(net, kernel = c(8, 8), pool.type = "max")
net <- mx.symbol.FullyConnected(mx.symbol.Dropout(mx.symbol.Flatten(net), p = 0.1), num.hidden = 2)
net <- mx.symbol.SoftmaxOutput(net, name = "softmax")

mx.set.seed(0)
model <- mx.model.FeedForward.create(symbol = net, X = train.iter, eval.data = test.iter,
                                     ctx = mx.cpu(), num.round = 8, learning.rate = 0.1,
                                     momentum = 0.9, initializer = mx.init.Xavier(),
                                     eval.metric = mx.metric.accuracy)
pred.label <- max.col(t(predict(model, test.iter))) - 1
test.y <- mx.io.extract(test.iter, "label")
