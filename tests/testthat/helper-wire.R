# ONNX files, written byte by byte and without tnr's own writer.

wire_varint <- function(x) {
  if (x < 0) {
    return(xor(c(wire_digits(-x - 1, 9), as.raw(0)), as.raw(c(rep(255, 9), 1))))
  }
  digits <- wire_digits(x, max(1, ceiling(log2(x + 1) / 7)))
  digits | as.raw(c(rep(128, length(digits) - 1), 0))
}

wire_digits <- function(x, count) as.raw(x %/% 128^(seq_len(count) - 1) %% 128)

# Fields with one number: an integer for each number, a string for each string, a message for each
# raw vector.
wire <- function(number, values) {
  fields <- lapply(if (is.raw(values)) list(values) else values, function(value) {
    if (is.numeric(value)) {
      return(c(wire_varint(number * 8), wire_varint(value)))
    }
    if (is.character(value)) value <- charToRaw(value)
    c(wire_varint(number * 8 + 2), wire_varint(length(value)), value)
  })
  as.raw(unlist(fields))
}

wire_floats <- function(x, size = 4) writeBin(as.double(x), raw(), size, endian = "little")

# `...` are the fields with its numbers.
wire_tensor <- function(name, shape, ..., type = 1) {
  c(wire(1, shape), wire(2, type), wire(8, name), ...)
}

# Numbers in `shape` are extents, strings name open ones, and NA says nothing.
wire_port <- function(name, shape = NULL, type = 1) {
  dims <- lapply(shape, function(x) if (is.na(x)) raw() else wire(if (is.numeric(x)) 1 else 2, x))
  c(wire(1, name), wire(2, wire(1, c(wire(1, type), if (!is.null(shape)) wire(2, wire(1, dims))))))
}

# `type` is ONNX's code for the kind, and `...` the fields with the value.
wire_attribute <- function(name, type, ...) c(wire(1, name), wire(20, type), ...)

wire_node <- function(op, inputs, outputs, ..., domain = NULL) {
  c(wire(1, inputs), wire(2, outputs), wire(4, op), wire(5, list(...)), wire(7, domain))
}

wire_graph <- function(nodes = NULL, inputs = "x", outputs = "y", weights = NULL) {
  ports <- function(x) if (is.character(x)) lapply(x, wire_port) else x
  c(wire(1, nodes), wire(5, weights), wire(11, ports(inputs)), wire(12, ports(outputs)))
}

wire_function <- function(name, inputs, outputs, nodes, defaults = NULL, opset = 17) {
  c(
    wire(1, name), wire(4, inputs), wire(5, outputs), wire(7, nodes), wire(9, wire(2, opset)),
    wire(10, "own"), wire(11, defaults)
  )
}

wire_model <- function(..., opset = 17, functions = NULL) {
  c(wire(1, 8), wire(7, wire_graph(...)), wire(8, wire(2, opset)), wire(25, functions))
}

read_wire <- function(bytes, folder = withr::local_tempdir()) {
  path <- file.path(folder, "model.onnx")
  writeBin(bytes, path)
  tnr_read_onnx(path)
}

expect_damaged <- function(bytes, problem, ...) {
  error <- expect_error(read_wire(bytes, ...), problem, class = "tnr_error_format")
  expect_match(conditionMessage(error), "model.onnx", fixed = TRUE)
}
