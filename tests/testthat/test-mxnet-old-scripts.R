line_symbol <- function() {
  net <- mx.symbol.FullyConnected(mx.symbol.Variable("data"), num_hidden = 2, name = "fc")
  mx.symbol.LinearRegressionOutput(net, name = "out")
}

test_that("a prediction loop from MXNet's own helpers gives the matrix product", {
  x <- matrix(sin(1:21), 7)
  weight <- matrix(1:6, 3)
  model <- list(symbol = line_symbol(), arg.params = list(fc_weight = mx.nd.array(weight)))
  expect_warning(layout <- mx.model.select.layout.predict(x, model), class = "tnr_warning_layout")
  expect_identical(layout, "rowmajor")
  expect_warning(layout <- mx.model.select.layout.train(t(x), 1:7), class = "tnr_warning_layout")
  expect_identical(layout, "colmajor")

  batches <- mx.model.init.iter(t(x), NULL, batch.size = 3, is.train = FALSE)
  exec <- mx.simple.bind(model$symbol, mx.cpu(), data = c(3, 3))
  mx.exec.update.arg.arrays(exec, model$arg.params, match.name = TRUE)
  packer <- mx.nd.arraypacker()
  while (batches$iter.next()) {
    mx.exec.update.arg.arrays(exec, batches$value()["data"], match.name = TRUE)
    mx.exec.forward(exec, is.train = FALSE)
    packer$push(mx.nd.slice(exec$ref.outputs[[1]], 0, 3 - batches$num.pad()))
  }
  expect_equal(packer$get(), t(x %*% weight), tolerance = 1e-6)
  expect_error(packer$push(1), class = "tnr_error_argument")
})

test_that("an iterator for training needs labels, and keeps them with their samples", {
  expect_error(mx.model.init.iter(diag(2), NULL, 2, is.train = TRUE), class = "tnr_error")
  batches <- mx.model.init.iter(rbind(1:20, 0), 1:20, 5, is.train = TRUE)
  labels <- c(mx.io.extract(batches, "label"))
  expect_setequal(labels, 1:20)
  expect_equal(mx.io.extract(batches, "data")[1, ], labels)
})

test_that("a model from executors has the mean of their trained weights", {
  execs <- lapply(c(1, 4), function(value) {
    exec <- mx.simple.bind(line_symbol(), mx.cpu(), grad.req = "write", data = c(3, 5))
    mx.exec.update.arg.arrays(exec, list(fc_bias = mx.nd.ones(2) * value), match.name = TRUE)
    exec
  })
  model <- mx.model.extract.model(line_symbol(), execs)
  expect_named(model$arg.params, c("fc_weight", "fc_bias"))
  expect_equal(predict(model, matrix(1, 3, 1), array.layout = "colmajor"), matrix(2.5, 2, 1))
  expect_error(mx.model.extract.model(line_symbol(), execs[[1]]), class = "tnr_error_argument")
})

test_that("operators have forms that take one list", {
  net <- mx.varg.symbol.internal.not_equal_scalar(list(data = mx.symbol.Variable("x"), scalar = 0))
  exec <- mx.symbol.bind(net, mx.cpu(), list(mx.nd.array(c(3, 0, -1))))
  mx.exec.forward(exec)
  expect_equal(c(as.array(exec$outputs[[1]])), c(1, 0, 1))
  expect_true(is.MXSymbol(mx.varg.symbol.Concat(alist = list(net, net, num.args = 2))))
})

test_that("the small helpers do what their names say", {
  expect_identical(mx.util.str.endswith(c("sm_label", "labels"), "label"), c(TRUE, FALSE))
  expect_identical(mx.util.filter.null(list(a = 1, b = NULL)), list(a = 1))
  expect_equal(dim(mx.nd.internal.empty(c(2, 3), mx.cpu())), c(2, 3))
})

test_that("calls in the forms of MXNet's first versions work", {
  sevens <- function(name, shape, ctx, ...) mx.nd.ones(shape, ctx) * 7
  start <- mx.model.init.params(line_symbol(), c(3, 5), sevens, mx.cpu())
  expect_equal(as.array(start$arg.params$fc_weight), matrix(7, 3, 2))

  rounds <- NULL
  mx.model.FeedForward.create(line_symbol(), diag(3), matrix(0, 2, 3),
    array.layout = "colmajor", verbose = FALSE,
    epoch.end.callback = function(iteration, nbatch, env) {
      rounds <<- c(rounds, iteration)
      iteration < 2
    }
  )
  expect_equal(rounds, 1:2)

  picture <- graph.viz(line_symbol()$as.json(), graph.title = "Line", graph.title.font.size = 30)
  expect_identical(picture$title, "Line")
})

test_that("looking up an output by a wrong name lists the right ones", {
  layers <- line_symbol()$get.internals()
  expect_error(layers$get.output(which(layers$outputs == "fc")), "looked up.*fc_output")
})

test_that("a model that the mxnet package left in an .RData file is named as lost", {
  # Reading it back gives a pointer of its own, and an empty one.
  pointer <- unserialize(serialize(methods::new("externalptr"), NULL))
  weight <- structure(pointer, class = "MXNDArray")
  model <- mx_loaded_model(NULL, list(fc_weight = weight), list())
  expect_error(predict(model, diag(2)), "did not keep its numbers", class = "tnr_error_format")
  expect_error(mx.model.save(model, tempfile(), 1), class = "tnr_error_format")
  expect_error(as.array(weight), class = "tnr_error_format")
})
