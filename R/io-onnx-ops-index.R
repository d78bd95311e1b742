onnx_index_ops <- function() list()
