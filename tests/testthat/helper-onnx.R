# Imported models, built without a file.

onnx_node <- function(op, inputs, outputs, ..., name = "") {
  attrs <- list(...)
  node <- list(op = op, name = name, inputs = inputs, outputs = outputs, attrs = attrs)
  graphs <- Filter(function(attr) is.list(attr) && !is.null(attr$nodes), attrs)
  if (length(graphs) > 0) node$captures <- unique(unlist(lapply(graphs, outer_names)))
  node
}

outer_names <- function(graph) {
  made <- unlist(lapply(graph$nodes, `[[`, "outputs"))
  read <- c(unlist(lapply(graph$nodes, node_reads)), names(graph$outputs))
  setdiff(read, c("", made, names(graph$inputs), names(graph$weights)))
}

# An input or output. NA in `shape` is an open extent, and a NULL `shape` takes any.
onnx_value <- function(shape = NULL, dtype = "float32", axes = character(length(shape))) {
  list(dtype = dtype, shape = shape, axes = axes)
}

# Doubles are float32, integers int64 (as ONNX's indices are), and a single number without a `dim`
# is a scalar: write array(1L) for a vector of one. A tensor stays as it is.
onnx_tensor <- function(x) {
  if (is.null(x) || is_value(x)) {
    return(x)
  }
  tensor <- engine_tensor(x, if (is.integer(x)) "int64")
  if (length(x) == 1 && is.null(dim(x))) reshape_to(tensor, numeric()) else tensor
}

# `inputs` and `outputs` are names, or named lists of shapes or of onnx_value()s.
onnx_graph <- function(nodes, inputs, outputs, weights = list()) {
  declare <- function(values) {
    if (is.character(values)) values <- stats::setNames(vector("list", length(values)), values)
    lapply(values, function(value) if (is.list(value)) value else onnx_value(value))
  }
  list(
    inputs = declare(inputs), outputs = declare(outputs), weights = lapply(weights, onnx_tensor),
    nodes = if (is.null(nodes[["op"]])) nodes else list(nodes)
  )
}

onnx_model <- function(nodes, inputs, outputs, weights = list(), opset = 21) {
  graph <- onnx_graph(nodes, inputs, outputs, weights)
  new_model("onnx", "a test", opset, graph$inputs, graph$outputs, graph$weights, graph$nodes)
}

# One operator through tnr_run(), on a list of what onnx_tensor() takes, with NULL for an absent
# input. Gives its result, without a `dim` where it has one axis, or a list of `n_outputs` of them.
run_onnx_op <- function(op, inputs, ..., opset = 21, n_outputs = 1) {
  tensors <- stats::setNames(lapply(inputs, onnx_tensor), sprintf("x%d", seq_along(inputs)))
  given <- Filter(Negate(is.null), tensors)
  reads <- ifelse(names(tensors) %in% names(given), names(tensors), "")
  node <- onnx_node(op, reads, paste0("y", seq_len(n_outputs)), ...)
  declared <- lapply(given, function(x) onnx_value(extents(x), dtype_of(x)))
  results <- tnr_run(onnx_model(node, declared, node$outputs, opset = opset), given)
  results <- lapply(unname(results), function(y) if (length(dim(y)) == 1) as.vector(y) else y)
  if (n_outputs == 1) results[[1]] else results
}
