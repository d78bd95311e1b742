# MXNet's reductions and products.

mx_reduce_ops <- function() {
  params <- list(axis = mx_tuple(NULL), keepdims = mx_flag(FALSE), exclude = mx_flag(FALSE))
  reduction <- function(f, ...) mx_operator(mx_reducing(f), params, ...)
  plain <- function(op) function(x, axes, attrs) reduce_over(op, x, axes, keep = TRUE)
  skipping_nan <- function(op, neutral) {
    function(x, axes, attrs) plain(op)(either(apply_op("is_nan", x), neutral, x), axes)
  }
  list(
    sum = reduction(plain("sum"), aliases = "sum_axis"),
    mean = reduction(plain("mean")),
    prod = reduction(plain("product")),
    nansum = reduction(skipping_nan("sum", 0)),
    nanprod = reduction(skipping_nan("product", 1)),
    max = reduction(function(x, axes, attrs) mx_extreme_over("max", x, axes), aliases = "max_axis"),
    min = reduction(function(x, axes, attrs) mx_extreme_over("min", x, axes), aliases = "min_axis"),
    norm = mx_operator(
      mx_reducing(mx_norm_over),
      list(
        ord = mx_int(2), axis = mx_tuple(NULL), out_dtype = mx_float_type(),
        keepdims = mx_flag(FALSE)
      ),
      check = function(attrs) if (!attrs$ord %in% 1:2) paste("ord =", attrs$ord)
    )
  )
}

# For a parameter that names the type of a result, which is always held as float32.
mx_float_type <- function() mx_choice(c("float32", "float64"), "float32")

# MXNet has no arrays without axes.
mx_reshape_to <- function(x, shape) reshape_to(x, if (length(shape) == 0) 1 else shape)

# `f(x, axes, attrs)` keeps the axes that it reduces.
mx_reducing <- function(f) {
  force(f)
  function(x, attrs, node) {
    every <- seq_len(rank_of(x[[1]]))
    axes <- if (length(attrs$axis) == 0) every else sort(distinct_axes(attrs$axis, length(every)))
    if (length(attrs$axis) > 0 && isTRUE(attrs$exclude)) axes <- setdiff(every, axes)
    y <- f(x[[1]], axes, attrs)
    if (attrs$keepdims) y else mx_reshape_to(y, extents(y)[setdiff(every, axes)])
  }
}

# Each of several tied elements gets the whole gradient, where the engine would share it.
mx_extreme_over <- function(op, x, axes) {
  y <- reduce_over(op, x, axes, keep = TRUE)
  if (!engine_info(x)$tracked) {
    return(y)
  }
  ties <- reduce_over("sum", cast_value(broadcasting("equal", x, y), "float32"), axes, keep = TRUE)
  plus(y, times(mx_zero_with_gradient(y), minus(ties, 1)))
}

mx_norm_over <- function(x, axes, attrs) {
  if (attrs$ord == 1) {
    return(reduce_over("sum", apply_op("abs", x), axes, keep = TRUE))
  }
  cast_value(euclidean_norm_over(cast_value(x, "float64"), axes, keep = TRUE), "float32")
}

mx_product_ops <- function() {
  params <- list(
    transpose_a = mx_flag(FALSE), transpose_b = mx_flag(FALSE),
    forward_stype = mx_choice("default", "default")
  )
  list(
    dot = mx_operator(mx_dot, params, c("lhs", "rhs")),
    batch_dot = mx_operator(mx_batch_dot, params, c("lhs", "rhs"))
  )
}

# Sums over the last axis of `lhs` and the first of `rhs`. Transposing takes the other end.
mx_dot <- function(x, attrs, node) {
  a <- extents(x[[1]])
  b <- extents(x[[2]])
  inner_a <- keep_observations_apart(if (attrs$transpose_a) 1 else length(a), x[[1]])
  inner_b <- keep_observations_apart(if (attrs$transpose_b) length(b) else 1, x[[2]])
  if (a[inner_a] != b[inner_b]) {
    stop_tnr(
      "shape", "Arrays with the R dims ", describe_shape(rev(a)), " and ", describe_shape(rev(b)),
      " do not conform.", fix = "In R's terms, dot(A, B) is B %*% A."
    )
  }
  left <- permute_to(x[[1]], c(seq_along(a)[-inner_a], inner_a))
  right <- permute_to(x[[2]], c(inner_b, seq_along(b)[-inner_b]))
  y <- apply_op(
    "matmul", reshape_to(left, c(prod(a[-inner_a]), a[inner_a])),
    reshape_to(right, c(b[inner_b], prod(b[-inner_b])))
  )
  mx_reshape_to(y, c(a[-inner_a], b[-inner_b]))
}

mx_batch_dot <- function(x, attrs, node) {
  a <- extents(x[[1]])
  b <- extents(x[[2]])
  rank <- length(a)
  if (rank < 3 || length(b) != rank || any((a != b)[seq_len(rank - 2)], na.rm = TRUE)) {
    stop_tnr(
      "shape", "It needs two batches of equally many matrices, not the R dims ",
      describe_shape(rev(a)), " and ", describe_shape(rev(b)), "."
    )
  }
  turned <- function(x, flag) if (flag) mx_swap_axes(x, rank - 1:0) else x
  apply_op("matmul", turned(x[[1]], attrs$transpose_a), turned(x[[2]], attrs$transpose_b))
}
