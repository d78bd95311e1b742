onnx_network_ops <- function() list()
