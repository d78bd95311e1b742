# ONNX's matrix products.

onnx_product_ops <- function() {
  list(
    MatMul = operator(function(x, attrs, node) numpy_matmul(x[[1]], x[[2]]), inputs = 2),
    Gemm = operator(
      onnx_gemm,
      attrs = list(alpha = 1, beta = 1, transA = 0, transB = 0, broadcast = NULL), inputs = c(2, 3)
    ),
    Einsum = operator(
      function(x, attrs, node) einsum(attrs$equation, x),
      attrs = list(equation = NULL), required = "equation", inputs = c(1, Inf),
      check = function(attrs, node) {
        if (length(parse_einsum(attrs$equation)$inputs) != length(node$inputs)) {
          paste0("equation `", attrs$equation, "`")
        }
      }
    ),
    Det = onnx_unary(function(x, attrs) determinants(x))
  )
}

onnx_gemm <- function(x, attrs, node) {
  offset <- if (attrs$beta != 0) x[[3]]
  if (rank_of(x[[1]]) != 2 || rank_of(x[[2]]) != 2 || (!is.null(offset) && rank_of(offset) > 2)) {
    stop_tnr("shape", "It needs matrices, which have 2 axes.")
  }
  a <- permute_to(x[[1]], if (attrs$transA != 0) 2:1 else 1:2)
  b <- permute_to(x[[2]], if (attrs$transB != 0) 2:1 else 1:2)
  if (attrs$alpha == 1 && attrs$beta == 1) {
    return(matmul_plus(a, b, offset))
  }
  through_floats(numpy_matmul(a, b), function(y) {
    y <- scaled_by(y, attrs$alpha)
    if (is.null(offset)) y else plus(y, scaled_by(cast_value(offset, dtype_of(y)), attrs$beta))
  })
}
