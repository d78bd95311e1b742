# The wording of the errors that scripts meet most.

data <- mx.symbol.Variable("data")
dense <- mx.symbol.FullyConnected(data, num_hidden = 2, name = "fc")
net <- mx.symbol.SoftmaxOutput(dense, name = "out")

test_that("errors from arrays and operators", {
  a <- mx.nd.ones(2:3)
  expect_error_snapshot({
    mx.nd.array(iris)
    a + mx.nd.ones(3:2)
    a[1]
    mx.nd.dot(a)
    mx.nd.dot(a, a)
    mx.nd.dot(a, other = a)
    mx.nd.sum(a, keepdim = TRUE)
    mx.nd.tile(a, reps = c(0, 1))
    mx.nd.reshape(a, shape = c(4, -1))
    mx.nd.slice.axis(a, axis = 0, begin = 1, end = 4)
    mx.nd.SoftmaxOutput(a, mx.nd.ones(4))
    mx.nd.exp(a, out = mx.nd.ones(6))
  })
})

test_that("errors from symbols and executors", {
  expect_error_snapshot({
    mx.symbol.FullyConnected(data)
    mx.symbol.FullyConnected(data, num_hidden = 0)
    mx.symbol.FullyConnected(1:3, num_hidden = 2)
    mx.symbol.Activation(data, act_type = "mish")
    mx.symbol.split(data, num_outputs = 1e6)
    net[["fc"]]
    mx.symbol.infer.shape(net, date = c(3, 5))
    mx.symbol.infer.shape(net, data = c(3, 5), fc_weight = c(2, 3))
    mx.symbol.infer.shape(mx.symbol.Pooling(data, kernel = c(2, 2), name = "pool"), data = c(3, 5))
    mx.simple.bind(net, mx.cpu())
    mx.exec.backward(mx.simple.bind(net, mx.cpu(), data = c(3, 5)))
  })
})

test_that("errors from training and prediction", {
  x <- matrix(0, 3, 4)
  train <- function(y = c(0, 1, 0, 1), layout = "colmajor", ...) {
    mx.model.FeedForward.create(net, x, y, array.layout = layout, verbose = FALSE, ...)
  }
  model <- train()
  expect_error_snapshot({
    train(y = 1:5, layout = "auto")
    train(layout = "rowmajor")
    train(y = factor(1:4))
    train(learning_rate = 0.1)
    train(initializer = mx.init.Xavier)
    train(eval.metric = mx.metric.rmse)
    train(epoch.end.callback = mx.callback.early.stop)
    predict(model, matrix(0, 5, 6))
    predict(model, numeric(3))
  })
})

test_that("errors from files", {
  withr::local_dir(withr::local_tempdir())
  mx.model.save(list(symbol = net, arg.params = list(fc_bias = 1:2)), "model", 1)
  read_csv <- function(bytes) {
    writeBin(if (is.raw(bytes)) bytes else charToRaw(bytes), "data.csv")
    mx.io.CSVIter("data.csv", 2, batch.size = 1)
  }
  expect_error_snapshot({
    read_csv("a,b\n1,2")
    read_csv("1;2\n1,5;2")
    read_csv("1,2\n,4")
    read_csv(as.raw(c(0xff, 0xfe, 49, 0)))
    im2rec(file_with(charToRaw("0\ta.png"), "images.lst"), "", "images.rec")
    mx.model.load("model", 2)
    mx.symbol.load("model-0001.params")
    mx.nd.load("model-symbol.json")
    mx.symbol.load.json(graph_json(graph_node("null", "x"), graph_node("Custom", "y", 0)))
    tnr_read_mxnet("model")
  })
})
