# A node's attributes, each as list(kind, value, bytes, half). A kind is named by the field that
# holds it, and `half` is the half type that a tensor had.

# In the order of their codes. Those from "tensors" on are not read.
onnx_attribute_kinds <- c(
  "f", "i", "s", "t", "g", "floats", "ints", "strings",
  "tensors", "graphs", "sparse tensor", "sparse tensors", "type", "types"
)

read_onnx_attributes <- function(protos, op, file, scope) {
  if (length(protos) == 0) {
    return(list())
  }
  names <- vapply(protos, function(proto) onnx_name(proto[["name"]]), "")
  if (!all(nzchar(names)) || anyDuplicated(names)) {
    stop_damaged("the attributes of a ", op, " node do not each have a name of their own")
  }
  attrs <- lapply(protos, function(proto) {
    reference <- onnx_name(proto[["ref_attr_name"]])
    if (!nzchar(reference)) {
      return(read_onnx_attribute(proto, op, file, scope))
    }
    if (is.null(scope$attrs)) stop_damaged("it refers to an attribute outside any function")
    scope$attrs[[reference]]
  })
  stats::setNames(attrs, names)[lengths(attrs) > 0]
}

read_onnx_attribute <- function(proto, op, file, scope) {
  kind <- onnx_attribute_kind(proto)
  field <- proto[[kind]]
  # Writers may leave out a zero or an empty string.
  if (is.null(field)) field <- switch(kind, f = raw(4), i = raw(8), s = "", floats = , ints = raw())
  value <- switch(kind,
    f = ,
    floats = onnx_floats(field),
    i = ,
    ints = onnx_integers(field),
    s = ,
    strings = printable(replace(field, is.na(field), "<bytes>")),
    t = decode_onnx_tensor(field, file),
    g = read_onnx_graph(field, file, deeper_onnx_scope(scope)),
    note_unsupported(file, op, " with attribute `", proto[["name"]], "` of kind ", kind)
  )
  half <- if (kind == "t") onnx_half_type(onnx_integer(field[["data_type"]]))
  list(kind = kind, value = value, bytes = if (is.raw(field)) field, half = half)
}

# The oldest files give no code.
onnx_attribute_kind <- function(proto) {
  code <- onnx_integer(proto[["type"]])
  present <- intersect(onnx_attribute_kinds[1:8], names(proto))
  kind <- if (code == 0) present else onnx_attribute_kinds[seq_along(onnx_attribute_kinds) == code]
  if (length(kind) != 1 || (length(present) > 0 && !kind %in% present)) {
    stop_damaged("its attribute `", proto[["name"]], "` has no clear kind")
  }
  kind
}
