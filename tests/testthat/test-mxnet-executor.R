linear_net <- function() {
  net <- mx.symbol.FullyConnected(mx.symbol.Variable("data"), num_hidden = 2, name = "fc")
  mx.symbol.LinearRegressionOutput(net, name = "out")
}

set_arrays <- function(exec, ...) {
  mx.exec.update.arg.arrays(exec, lapply(list(...), mx.nd.array), match.name = TRUE)
}

x <- matrix(sin(1:12), 3)
w <- matrix(cos(1:6), 3)
y <- matrix(1:8 / 4, 2)

test_that("an executor's outputs and gradients are those of base R, pass after pass", {
  exec <- mx.simple.bind(linear_net(), mx.cpu(), "write", data = dim(x))
  expect_equal(as.array(exec$arg.arrays$fc_weight), w * 0)
  expect_named(Filter(is.null, exec$grad.arrays), c("data", "out_label"))
  for (k in 1:3) {
    set_arrays(exec, data = x * k, fc_weight = w, out_label = y)
    mx.exec.forward(exec)
    # A label may be set after the forward pass.
    if (k == 3) set_arrays(exec, out_label = y <- y + 1)
    mx.exec.backward(exec)
    fitted <- t(w) %*% x * k
    expect_equal(as.array(exec$outputs$out_output), fitted, tolerance = 1e-5)
    gradient <- k * x %*% t(fitted - y) / 2
    expect_equal(as.array(exec$grad.arrays$fc_weight), gradient, tolerance = 1e-5)
  }
  expect_output(print(exec), "fc_weight \\(3 x 2\\)")
})

test_that("ref fields are live, and the others are copies", {
  exec <- mx.simple.bind(linear_net(), mx.cpu(), "add", "fc_bias", data = dim(x))
  expect_null(exec$grad.arrays$fc_bias)
  fields <- c("ref.outputs", "outputs", "ref.grad.arrays", "grad.arrays")
  held <- mget(fields, exec)
  set_arrays(exec, data = x, fc_weight = w)
  for (k in 1:2) {
    mx.exec.forward(exec)
    mx.exec.backward(exec)
  }
  expect_equal(as.array(held$ref.outputs[[1]]), t(w) %*% x, tolerance = 1e-5)
  expect_equal(as.array(held$ref.grad.arrays$fc_weight), x %*% t(x) %*% w, tolerance = 1e-5)
  expect_true(all(as.array(held$outputs[[1]]) == 0, as.array(held$grad.arrays$fc_weight) == 0))
  mx.exec.update.grad.arrays(exec, list(NULL, mx.nd.array(w), NULL, NULL), skip.null = TRUE)
  expect_equal(as.array(held$ref.grad.arrays$fc_weight), w, tolerance = 1e-6)
})

test_that("head gradients weigh plain outputs, and losses ignore them", {
  loss <- linear_net()
  both <- mx.symbol.Group(internals(loss)[[4]], loss)
  arrays <- lapply(list(wrong = x, names = w, c(0, 0), y), mx.nd.array)
  exec <- mx.symbol.bind(both, mx.cpu(), arrays, list(), c("write", "null", "null", "null"))
  mx.exec.forward(exec)
  mx.exec.backward(exec, mx.nd.array(y), mx.nd.array(y * 100))
  expected <- w %*% (y + (t(w) %*% x - y) / 2)
  expect_equal(as.array(exec$grad.arrays$data), expected, tolerance = 1e-5)
  set_arrays(exec, data = x * 0)
  expect_equal(as.array(arrays[[1]]), x, tolerance = 1e-6)
})

test_that("the backward pass has the forward pass's dropout, drawn from MXNet's stream", {
  net <- mx.symbol.Dropout(mx.symbol.Variable("x"), p = 0.5)
  exec <- mx.simple.bind(net, mx.cpu(), "write", x = c(10, 10))
  set_arrays(exec, x = matrix(1, 10, 10))
  set.seed(1)
  before <- .Random.seed
  masks <- lapply(c(1, 2, 1), function(seed) {
    mx.set.seed(seed)
    mx.exec.forward(exec)
    mx.exec.backward(exec)
    expect_equal(as.array(exec$grad.arrays$x), as.array(exec$outputs[[1]]))
    as.array(exec$outputs[[1]])
  })
  expect_identical(masks[[1]], masks[[3]])
  expect_false(identical(masks[[1]], masks[[2]]))
  expect_identical(.Random.seed, before)
  mx.exec.forward(exec, is.train = FALSE)
  expect_true(all(as.array(exec$outputs[[1]]) == 1))
})

test_that("moving statistics change once in each training pass", {
  net <- mx.symbol.BatchNorm(mx.symbol.Variable("data"), name = "bn")
  exec <- mx.simple.bind(net, mx.cpu(), "write", data = dim(x))
  set_arrays(exec, data = x)
  mx.exec.update.aux.arrays(exec, list(bn_moving_mean = mx.nd.ones(3)), match.name = TRUE)
  mx.exec.forward(exec)
  mx.exec.backward(exec)
  mx.exec.forward(exec, FALSE)
  expect_equal(as.vector(exec$aux.arrays[[1]]), 0.9 + 0.1 * rowMeans(x), tolerance = 1e-5)
})

test_that("an executor refuses what does not fit, and is then unchanged", {
  net <- linear_net()
  exec <- mx.simple.bind(net, mx.cpu(), data = dim(x))
  expect_error(set_arrays(exec, data = x, fc_weight = t(w)), "fc_weight", class = "tnr_error_shape")
  expect_true(all(as.array(exec$arg.arrays$data) == 0))
  refused <- function(code, words) expect_error(code, words, class = "tnr_error")
  refused(set_arrays(exec, date = x), "no argument `date`")
  refused(mx.exec.update.arg.arrays(exec, list(mx.nd.array(x))), "4 elements")
  refused(mx.exec.update.arg.arrays(exec, list(data = NULL), TRUE), "`data` must be an NDArray")
  refused(mx.exec.update.grad.arrays(exec, list(data = x), TRUE), "without a gradient")
  refused(mx.exec.backward(exec), "mx.exec.forward")
  refused(mx.exec.forward(net), "executor")
  refused(mx.simple.bind(net, mx.cpu()), "not enough information")
  refused(mx.simple.bind(net, mx.cpu(), "yes", data = dim(x)), "grad.req")
})
