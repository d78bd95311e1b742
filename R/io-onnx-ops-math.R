onnx_math_ops <- function() list()
