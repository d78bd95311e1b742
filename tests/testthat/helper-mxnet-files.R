# Real files of MXNet's, and files of each generation that are put together here.

real_mxnet_file <- function(name = "") {
  folder <- test_path("..", "..", "..", "shared", "mxnet", "files")
  skip_if_not(dir.exists(folder), "the sample files of MXNet are not beside the project")
  file.path(normalizePath(folder), name)
}

sine_array <- function(dim) array(sin(seq_len(prod(dim))), dim)

# Little-endian integers of `size` bytes.
file_integers <- function(x, size) {
  unlist(lapply(x, function(one) as.raw(floor(one / 256^(seq_len(size) - 1)) %% 256)))
}

params_shape <- function(shape) c(file_integers(length(shape), 4), file_integers(shape, 8))

# The device and type of an array.
params_type <- function(code = 0) file_integers(c(1, 0, code), 4)

params_record <- function(shape, numbers, code = 0) {
  c(file_integers(c(0xF993FAC9, 0), 4), params_shape(shape), params_type(code), numbers)
}

params_bytes <- function(records) {
  names <- lapply(names(records), function(name) {
    c(file_integers(nchar(name, "bytes"), 8), charToRaw(name))
  })
  start <- file_integers(c(0x112, 0, length(records)), 8)
  c(start, unlist(unname(records)), file_integers(length(names), 8), unlist(names))
}

file_with <- function(bytes, path = withr::local_tempfile(.local_envir = parent.frame())) {
  writeBin(bytes, path)
  path
}

# `inputs` are the places of nodes, from 0. `...` are the node's other fields.
graph_node <- function(op, name, inputs = NULL, ...) {
  list(op = op, name = name, inputs = lapply(inputs, function(node) list(node, 0)), ...)
}

# Without a `version`, it is of the oldest generation.
graph_json <- function(..., version = NULL, heads = list(list(...length() - 1, 0))) {
  graph <- list(nodes = list(...), heads = heads)
  if (!is.null(version)) graph$attrs <- list(mxnet_version = list("int", version))
  as.character(jsonlite::toJSON(graph, auto_unbox = TRUE))
}

small_mxnet_model <- function() {
  dense <- mx.symbol.FullyConnected(mx.symbol.Variable("data"), num_hidden = 2, name = "fc")
  net <- mx.symbol.BatchNorm(dense, fix_gamma = FALSE, eps = 0.5, name = "bn")
  arg <- list(fc_weight = matrix(-2:3, 3), fc_bias = 1:2, bn_gamma = c(2, 1), bn_beta = c(0, -1))
  aux <- list(bn_moving_mean = c(1, 3), bn_moving_var = c(3.5, 15.5))
  model <- list(
    symbol = mx.symbol.SoftmaxOutput(net, name = "sm"),
    arg.params = lapply(arg, mx.nd.array), aux.params = lapply(aux, mx.nd.array)
  )
  structure(model, class = "MXFeedForwardModel")
}

# What that model gives for `x`, with a sample in each column.
small_mxnet_result <- function(x) {
  scores <- (crossprod(matrix(-2:3, 3), x) + 1:2 - c(1, 3)) / c(2, 4) * c(2, 1) + c(0, -1)
  proportions(exp(scores), 2)
}

local_prefix <- function(frame = parent.frame()) {
  file.path(withr::local_tempdir(.local_envir = frame), "model")
}
