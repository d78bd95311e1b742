# Cases of check-export.R: MXNet's models, as they were loaded and after fine-tuning.

# `shape` is that of one observation. `draw` makes data from extents.
mxnet_case <- function(model, shape, draw = random) {
  imported <- if (inherits(model, "tnr_model")) model else tnr_read_mxnet(model)
  runs <- lapply(c(1, 3), function(rows) {
    inputs <- list(data = draw(c(rows, shape)))
    list(inputs = inputs, outputs = unname(tnr_run(imported, inputs)))
  })
  list(fit = model, runs = runs, shapes = list(data = c(NA, shape)))
}

tuned_mxnet_case <- function(body, x) {
  classes <- factor(rep_len(c("a", "b"), nrow(x)))
  fit <- tnr_fit(x, classes, tnr_dense(body, 2), epochs = 2, validation = 0)
  fit_case(fit, list(x), function(x) list(data = x)) # nolint: object_usage_linter.
}

mxnet_lstm <- function() {
  steps <- mx.symbol.swapaxes(mx.symbol.Variable("data"), dim1 = 0, dim2 = 1)
  net <- mx.symbol.RNN(steps, state.size = 4, num.layers = 1, mode = "lstm", name = "rnn")
  symbol <- mx.symbol.SequenceLast(net, name = "last")
  model <- list(symbol = symbol, arg.params = list(rnn_parameters = rnorm(144, 0, 0.3)))
  tnr_read_mxnet(model, shapes = list(data = c(NA, 5, 3)))
}

check_case("mxnet lstm", function() mxnet_case(mxnet_lstm(), c(5, 3)))
check_case("mxnet lstm tuned", function() tuned_mxnet_case(tnr_cut(mxnet_lstm()), random(8, 5, 3)))

mxnet_files <- "../shared/mxnet/files"
if (dir.exists(mxnet_files)) {
  shapes <- list(
    det1 = c(3, 21, 30), det2 = c(3, 24, 24), det3 = c(3, 48, 48),
    cifar_resnet20_v1 = c(3, 32, 32), multilayer_perceptron = 4
  )
  for (name in names(shapes)) {
    check_case(paste("mxnet", name), function() {
      mxnet_case(tnr_read_mxnet(file.path(mxnet_files, name)), shapes[[name]])
    })
  }
  det2 <- mx.model.load(file.path(mxnet_files, "det2"), 1)
  check_case("mxnet det2 loaded", function() mxnet_case(det2, c(3, 24, 24)))
  check_case("mxnet det2 tuned", function() {
    tuned_mxnet_case(tnr_cut(det2, "prelu4", size = 24), random(8, 24, 24, 3))
  })
  check_case("mxnet resnet tuned", function() {
    resnet <- tnr_read_mxnet(file.path(mxnet_files, "cifar_resnet20_v1"))
    body <- tnr_cut(resnet, "cifarresnetv10_pool0_fwd", batch_norm = "update")
    tuned_mxnet_case(body, random(8, 16, 16, 3))
  })
} else {
  message("Skipped MXNet's real checkpoints, since ", mxnet_files, " is absent.")
}
