samples <- sine_array(c(3, 4))

predict_columns <- function(model, x = samples) predict(model, x, array.layout = "colmajor")

test_that("a model comes back from its files, and from its serialized form", {
  prefix <- local_prefix()
  mx.model.save(small_mxnet_model(), prefix, 12)
  expect_setequal(dir(dirname(prefix)), c("model-symbol.json", "model-0012.params"))
  expect_identical(
    names(mx.nd.load(paste0(prefix, "-0012.params")))[4:5], c("arg:bn_beta", "aux:bn_moving_mean")
  )
  model <- mx.model.load(prefix, 12)
  plain <- mx.serialize(model)
  expect_named(plain, c("symbol_json", "arg.params", "aux.params", "is.serialized"))
  expect_identical(plain$arg.params$fc_weight, matrix(-2:3 + 0, 3))
  expect_identical(c(is.serialized(plain), is.serialized(model)), c(TRUE, FALSE))
  for (form in list(model, plain, mx.unserialize(plain), mx.serialize(plain))) {
    expect_equal(predict_columns(form), small_mxnet_result(samples), tolerance = 1e-6)
  }
  expect_error(mx.model.save(list(), prefix, 1), class = "tnr_error_argument")
  expect_error(mx.model.save(model, prefix, -1), "iteration", class = "tnr_error_argument")
})

test_that("a wrong prefix or number says what there is", {
  prefix <- local_prefix()
  paths <- mx.model.save(small_mxnet_model(), prefix, 3)
  expect_identical(tnr_read_mxnet(prefix)$source, "model-0003.params")
  mx.model.save(small_mxnet_model(), prefix, 20)
  expect_error(mx.model.load(prefix, 1), "are 3 and 20", class = "tnr_error_io")
  expect_error(tnr_read_mxnet(prefix), "from 3 to 20", class = "tnr_error_argument")
  for (path in paths) expect_error(tnr_read_mxnet(path), "only the start", class = "tnr_error_io")
  unlink(paths[1])
  expect_error(mx.model.load(prefix, 3), "needs its graph", class = "tnr_error_io")
})

test_that("bare names find their place, and no array is lost or missed in silence", {
  prefix <- local_prefix()
  model <- small_mxnet_model()
  path <- mx.model.save(model, prefix, 0)[2]
  arrays <- c(model$aux.params, model$arg.params)
  mx.nd.save(c(arrays, spare = mx.nd.ones(1)), path)
  expect_warning(loaded <- mx.model.load(prefix, 0), "`spare`", class = "tnr_warning_ignored")
  expect_equal(predict_columns(loaded), small_mxnet_result(samples), tolerance = 1e-6)
  mx.nd.save(unname(arrays), path)
  expect_error(mx.model.load(prefix, 0), "without names", class = "tnr_error_format")
  mx.nd.save(c(arrays, arrays[1]), path)
  expect_error(mx.model.load(prefix, 0), "twice", class = "tnr_error_format")
  mx.nd.save(arrays[names(arrays) != "fc_bias"], path)
  expect_error(tnr_read_mxnet(prefix), "`fc_bias`", class = "tnr_error_format")
})

test_that("the weights tell how an old graph's pooling rounds", {
  pooling <- list(kernel = "(2,2)", stride = "(2,2)", pool_type = "max")
  json <- graph_json(
    graph_node("null", "data"), graph_node("Pooling", "pool", 0, param = pooling),
    graph_node("null", "w"),
    graph_node("FullyConnected", "sum", 1:2, param = list(num_hidden = "1", no_bias = "True"))
  )
  prefix <- local_prefix()
  save_for <- function(cells) {
    model <- list(symbol = mx.symbol.load.json(json), arg.params = list(w = matrix(1, cells)))
    mx.model.save(model, prefix, 0)
  }
  x <- array(1:9, c(3, 3, 1, 1))
  for (case in list(list(1, 5, "valid"), list(4, 5 + 6 + 8 + 9, "full"))) {
    save_for(case[[1]])
    expect_equal(c(expect_silent(predict(mx.model.load(prefix, 0), x))), case[[2]])
    expect_equal(c(predict(mx.model.load(prefix, 0, pooling = case[[3]]), x)), case[[2]])
    model <- expect_silent(tnr_read_mxnet(prefix, shapes = list(data = c(NA, 1, 3, 3))))
    expect_equal(c(tnr_run(model, aperm(x))[[1]]), case[[2]])
  }
  expect_silent(predict(mx.model.load(prefix, 0), array(0, c(4, 4, 1, 1))))
  expect_warning(tnr_read_mxnet(prefix), class = "tnr_warning_ambiguous")
  pool <- mx_loaded_model(mx.symbol.load.json(json)$get.internals()[[2]], list(), list())
  expect_warning(predict(pool, x), class = "tnr_warning_ambiguous")
})

test_that("an imported model has the file's order of axes, and needs no label", {
  model <- tnr_read_mxnet(small_mxnet_model())
  expect_identical(lapply(model$inputs, `[[`, "shape"), list(data = c(NA, 3)))
  expected <- list(sm_output = t(small_mxnet_result(samples)))
  expect_equal(tnr_run(model, t(samples)), expected, tolerance = 1e-6)
  expect_identical(tnr_layers(small_mxnet_model())$name, c("fc", "bn", "sm"))
  path <- withr::local_tempfile()
  tnr_write_onnx(small_mxnet_model(), path)
  expect_equal(tnr_run(tnr_read_onnx(path), t(samples)), expected, tolerance = 1e-6)
  expect_error(tnr_run(model, samples), "use aperm(x).", fixed = TRUE)
  expect_error(tnr_run(small_mxnet_model(), t(samples)), "tnr_read_mxnet")
  for (shapes in list(3, list(x = 3), list(data = -1), list(data = NULL))) {
    expect_error(tnr_read_mxnet(small_mxnet_model(), shapes = shapes), class = "tnr_error_argument")
  }
})

test_that("fine-tuning starts from the file's weights, and moves all but the statistics", {
  withr::local_seed(1)
  x <- matrix(rnorm(300), 100)
  classes <- factor(x[, 2] < 0)
  tune <- function(epochs, rate) {
    body <- tnr_cut(small_mxnet_model(), rate = 1)
    tnr_fit(x, classes, body, optimizer = tnr_adam(rate), epochs = epochs, validation = 0)
  }
  still <- tune(1, 1e-9)
  expected <- t(small_mxnet_result(t(x)))
  expect_equal(unname(as.matrix(predict(still, x, type = "prob"))), expected, tolerance = 1e-5)
  fit <- tune(40, 0.2)
  expect_lt(mean(predict(still, x) == classes), 0.7)
  expect_gt(mean(predict(fit, x) == classes), 0.9)
  expect_equal(c(tnr_weights(fit)$bn_moving_var), c(3.5, 15.5))
})

test_that("first states of zeros follow the size of the batch", {
  zeros <- mx_compose("_zeros", attrs = c(shape = "(0, 2)"))
  symbol <- mx.symbol.concat(list(zeros + 1, mx.symbol.Variable("data")), 2, dim = 1)
  model <- tnr_read_mxnet(list(symbol = symbol), shapes = list(data = c(NA, 3)))
  path <- withr::local_tempfile()
  tnr_write_onnx(model, path)
  for (form in list(model, tnr_read_onnx(path))) {
    expect_equal(tnr_run(form, t(samples))[[1]], cbind(1, 1, t(samples)), tolerance = 1e-6)
  }

  rnn <- mx.symbol.RNN(
    mx.symbol.Variable("data"),
    state_size = 1, num_layers = 1, mode = "rnn_tanh", name = "rnn"
  )
  saved <- list(symbol = rnn, arg.params = list(rnn_parameters = c(2, 3, 0, 0)))
  x <- array(samples[1:2, ], c(2, 4, 1))
  from <- function(state) tanh(2 * x[2, , 1] + 3 * tanh(2 * x[1, , 1] + 3 * state))
  expect_equal(tnr_run(tnr_read_mxnet(saved), x)[[1]][2, , 1], from(0), tolerance = 1e-5)
  model <- tnr_read_mxnet(saved, shapes = list(rnn_state = c(1, NA, 1)))
  results <- tnr_run(model, list(data = x, rnn_state = array(0.1, c(1, 4, 1))))
  expect_equal(results[[1]][2, , 1], from(0.1), tolerance = 1e-5)
})

test_that("what earlier versions saved still predicts", {
  saved <- readRDS(test_path("fixtures", "mxnet-model-version-1.rds"))
  checkpoint <- mx.model.load(test_path("fixtures", "mxnet"), 1)
  expected <- small_mxnet_result(samples)
  for (model in list(saved$model, saved$serialized, checkpoint)) {
    expect_equal(predict_columns(model), expected, tolerance = 1e-6)
  }
  expect_equal(tnr_run(saved$imported, t(samples))[[1]], t(expected), tolerance = 1e-6)
  steps <- array(samples[1, ], c(1, 4, 1))
  expect_equal(tnr_run(saved$recurrent, steps)[[1]], tanh(2 * steps), tolerance = 1e-5)
})
