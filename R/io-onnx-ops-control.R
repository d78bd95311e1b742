onnx_control_ops <- function() list()
