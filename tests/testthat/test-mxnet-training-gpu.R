test_that("mx.gpu() trains and predicts as the CPU does, and the model comes home", {
  results <- on_stand_in(function() {
    library(tnr)
    x <- array(sin(1:360)^3, c(6, 5, 1, 12))
    net <- mx.symbol.Convolution(mx.symbol.Variable("data"), kernel = c(3, 3), num_filter = 2)
    net <- mx.symbol.Dropout(mx.symbol.Activation(mx.symbol.BatchNorm(net), act_type = "relu"))
    net <- mx.symbol.SoftmaxOutput(mx.symbol.FullyConnected(net, num_hidden = 3))
    lapply(list(cpu = mx.cpu(), gpu = mx.gpu()), function(context) {
      mx.set.seed(1)
      model <- mx.model.FeedForward.create(
        net, x, rep(0:2, 4), context,
        num.round = 3, array.batch.size = 5, learning.rate = 0.1, momentum = 0.9,
        initializer = mx.init.Xavier(), eval.metric = mx.metric.accuracy, verbose = FALSE
      )
      list(home = ctx(model$arg.params[[1]])$device, chances = predict(model, x, context, 5))
    })
  })
  expect_equal(results$gpu, results$cpu, tolerance = 1e-4)
})

test_that("on mx.gpu(), an RNN learns as on the CPU, and a metric's arrays are on one device", {
  results <- on_stand_in(function() {
    library(tnr)
    x <- matrix(1:24 %% 5 + 1, 3)
    batches <- mx.io.bucket.iter(list("3" = list(data = x, label = x[3, ] - 1)), 4)
    net <- rnn.graph(
      1, 6, 4, 4, 5,
      loss_output = "softmax", config = "seq-to-one", cell_type = "lstm"
    )
    train <- function(context, metric_cpu) {
      devices <- NULL
      metric <- mx.metric.custom("chance", function(label, pred) {
        devices <<- c(ctx(label)$device, ctx(pred)$device)
        mx.nd.mean(mx.nd.pick(pred, label))
      })
      mx.set.seed(1)
      model <- mx.model.buckets(
        net, batches, NULL, metric,
        ctx = context, initializer = mx.init.Xavier(), learning.rate = 0.5, verbose = FALSE,
        metric_cpu = metric_cpu
      )
      list(devices = devices, chances = mx.infer.rnn(batches, model, context))
    }
    list(cpu = train(mx.cpu(), TRUE), home = train(mx.gpu(), TRUE), away = train(mx.gpu(), FALSE))
  })
  expect_equal(results$home, results$cpu, tolerance = 1e-4)
  expect_equal(results$away$devices, c("gpu", "gpu"))
})
