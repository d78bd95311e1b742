# Reductions, rankings and products.

# Distinct axes, some counted from the end.
some_axes <- function(shape) {
  axes <- some_of(seq_along(shape), one_of(seq_along(shape))) - 1
  tuple(axes - length(shape) * (runif(length(axes)) < 0.3))
}

reduction <- function(values) {
  function() {
    shape <- any_shape()
    axis <- one_of(list(NULL, "()", "None", any_axis(shape), some_axes(shape), some_axes(shape)))
    attrs <- list(axis = axis, keepdims = coin(), exclude = coin())
    trial(drawn_from(shape, values), attrs = attrs)
  }
}
case(c("sum", "sum_axis", "mean", "max", "max_axis", "min", "min_axis"), reduction(-2:2), 10)
case("prod", reduction(c(-1.1, -1, 0.9, 1.2)), 10)
case(c("nansum", "nanprod"), reduction(c(-1.1, NaN, 0.9, 1.2)), 10)
case(c("sum", "prod", "max", "min"), reduction(c(-2:2, NaN, Inf, -Inf)), backward = FALSE)
case("sum", times = 1, refused = TRUE, function() trial(normals(2:3), attrs = list(axis = 2)))

case("norm", times = 16, function() {
  shape <- any_shape()
  axis <- one_of(list(NULL, any_axis(shape), some_axes(shape)))
  trial(normals(shape), attrs = list(axis = axis, keepdims = coin(), ord = one_of(1:2)))
})
case("norm", times = 1, backward = FALSE, function() trial(filled(2, c(3e30, 4e30))))

case(c("argmax", "argmin"), times = 16, backward = FALSE, function() {
  shape <- any_shape()
  values <- c(-2:2, if (coin()) c(NaN, Inf, -Inf))
  trial(drawn_from(shape, values), attrs = list(axis = any_axis(shape), keepdims = coin()))
})
case("argmax_channel", function() trial(drawn_from(any_shape(2), -2:2)), backward = FALSE)

# MXNet orders ties in no fixed way, except in short lanes that it sorts whole.
ranking <- function(..., top = FALSE) {
  function() {
    shape <- any_shape(1:3)
    whole <- runif(1) < 0.2
    axis <- if (whole) "None" else any_axis(shape)
    extent <- if (whole) prod(shape) else shape[axis %% length(shape) + 1]
    attrs <- list(axis = axis, is_ascend = maybe(coin()), k = if (top) one_of(0:extent), ...)
    trial(if (whole) normals(shape) else drawn_from(shape, -1:1), attrs = attrs)
  }
}
case("sort", ranking(), 12)
case("argsort", ranking(), 12)
for (kind in c("value", "indices", "both", "mask")) {
  case("topk", local(do.call(ranking, list(ret_typ = kind, top = TRUE))), 10)
}
case("topk", function() trial(normals(any_shape(extents = 9:10, rank = 1:2))), 2)
case("topk", times = 1, refused = TRUE, function() trial(normals(2:3), attrs = list(k = 4)))

case("dot", times = 24, function() {
  inner <- one_of(1:4)
  a <- any_shape(0:2)
  b <- any_shape(0:2)
  # MXNet does not transpose a pair of vectors.
  can_turn <- length(c(a, b)) > 0
  attrs <- list(transpose_a = can_turn && coin(), transpose_b = can_turn && coin())
  trial(
    normals(if (attrs$transpose_a) c(inner, a) else c(a, inner)),
    normals(if (attrs$transpose_b) c(b, inner) else c(inner, b)),
    attrs = attrs
  )
})
case("batch_dot", times = 12, function() {
  batch <- any_shape(1:2)
  sizes <- any_shape(3)
  attrs <- list(transpose_a = coin(), transpose_b = coin())
  trial(
    normals(c(batch, sizes[if (attrs$transpose_a) 2:1 else 1:2])),
    normals(c(batch, sizes[if (attrs$transpose_b) 3:2 else 2:3])),
    attrs = attrs
  )
})
case("dot", times = 1, refused = TRUE, function() trial(normals(2:3), normals(2:3)))
case("batch_dot", times = 1, refused = TRUE, function() trial(normals(1:3), normals(2:4)))
