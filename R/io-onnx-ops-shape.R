onnx_shape_ops <- function() list()
