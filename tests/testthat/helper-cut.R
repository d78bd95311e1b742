# Small imported models to cut.

random_weight <- function(..., dtype = "float32") {
  engine_tensor(array(stats::rnorm(prod(...)), c(...)), dtype)
}

# Channels first: scaling, convolution, batch norm, pooling and a dense layer.
small_convnet <- function(shape = c(NA, 2, NA, NA), dtype = "float32", to_rows = NULL) {
  set.seed(1)
  draw <- function(...) random_weight(..., dtype = dtype)
  flatten <- if (is.null(to_rows)) {
    onnx_node("Flatten", "pool", "features")
  } else {
    onnx_node("Reshape", c("pool", "to_rows"), "features")
  }
  nodes <- list(
    onnx_node("Sub", c("x", "centre"), "centred"),
    onnx_node("Conv", c("centred", "stem.conv.w", "stem.conv.b"), "conv", pads = rep(1, 4)),
    onnx_node("BatchNormalization", c("conv", paste0("stem.bn.", c("g", "b", "m", "v"))), "bn"),
    onnx_node("Tanh", "bn", "maps", name = "activation"),
    onnx_node("GlobalAveragePool", "maps", "pool"),
    flatten,
    onnx_node("Gemm", c("features", "fc.w", "fc.b"), "scores", transB = 1)
  )
  weights <- list(
    centre = draw(2, 1, 1), stem.conv.w = draw(4, 2, 3, 3) / 3, stem.conv.b = draw(4),
    stem.bn.g = draw(4), stem.bn.b = draw(4), stem.bn.m = draw(4), stem.bn.v = exp(draw(4)),
    fc.w = draw(3, 4), fc.b = draw(3)
  )
  weights$to_rows <- to_rows
  onnx_model(nodes, list(x = onnx_value(shape, dtype)), "scores", weights)
}

# Tokens and a mask, with a first token that is spread over the batch by its shape.
small_text_model <- function(rows = NA) {
  set.seed(2)
  nodes <- list(
    onnx_node("Gather", c("table", "ids"), "words"),
    onnx_node("Cast", "mask", "real", to = 1),
    onnx_node("Unsqueeze", c("real", "last"), "column"),
    onnx_node("Mul", c("words", "column"), "masked"),
    onnx_node("Shape", "ids", "shape"),
    onnx_node("Gather", c("shape", "first"), "n"),
    onnx_node("Concat", c("n", "ones"), "spread", axis = 0),
    onnx_node("Expand", c("token", "spread"), "tokens"),
    onnx_node("Concat", c("tokens", "masked"), "steps", axis = 1),
    onnx_node("ConstantOfShape", "spread", "twos", value = onnx_tensor(array(2))),
    onnx_node("Mul", c("steps", "twos"), "doubled"),
    onnx_node("Concat", c("n", "rest"), "flat", axis = 0),
    onnx_node("Reshape", c("doubled", "flat"), "row")
  )
  weights <- list(
    table = random_weight(7, 3), token = random_weight(1, 1, 3), last = array(2L),
    first = array(0L), ones = c(1L, 1L), rest = array(-1L)
  )
  codes <- onnx_value(c(rows, NA), "int64")
  onnx_model(nodes, list(ids = codes, mask = codes), "row", weights)
}

# A fit whose weights are the ones it started with.
unmoved_fit <- function(x, net, ..., outputs = dim(net)[2]) {
  rows <- NROW(if (is.list(x)) x[[1]] else x)
  y <- matrix(0, rows, outputs)
  y[] <- sin(seq_along(y))
  tnr_fit(x, y, net, epochs = 1, optimizer = tnr_sgd(1e-30), validation = 0, ...)
}
