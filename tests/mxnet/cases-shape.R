# Operators that rearrange, repeat, cut and join.

# `attrs(shape)` draws the attributes for one input.
shaped <- function(op, attrs, times = 6, shape = any_shape) {
  case(op, times = times, function() {
    drawn <- shape()
    trial(normals(drawn), attrs = attrs(drawn))
  })
}
exactly <- function(op, input, attrs, refused = FALSE) {
  force(input)
  force(attrs)
  case(op, function() trial(normals(input), attrs = attrs), times = 1, refused = refused)
}
some_axes <- function(shape) some_of(seq_along(shape), one_of(seq_along(shape))) - 1

shaped(c("Flatten", "flatten"), function(shape) list())
shaped("transpose", function(shape) list(axes = maybe(tuple(sample(length(shape)) - 1))))
shaped(c("SwapAxis", "swapaxes"), function(shape) {
  list(dim1 = any_axis(shape), dim2 = any_axis(shape))
})
shaped("expand_dims", function(shape) list(axis = any_axis(c(shape, 1))))
shaped(c("reverse", "flip"), function(shape) list(axis = tuple(sort(some_axes(shape)))))
thin <- function() sample(c(any_shape(0:3, 1:3), 1))
shaped("squeeze", times = 10, shape = thin, function(shape) {
  list(axis = maybe(one_of(which(shape == 1)) - 1 - coin() * length(shape)))
})
exactly("squeeze", 2:3, list(axis = 0), refused = TRUE)
for (size in 1:3) {
  exactly("depth_to_space", c(2, 2 * size^2, 3, 2), list(block_size = size))
  exactly("space_to_depth", c(2, 2, 3 * size, 2 * size), list(block_size = size))
}

codes <- list(
  -1, c(4, 0, 2), c(6, 1, -1), c(3, -1, 8), c(0, -1), -2, c(2, -2), c(-2, 1, 1), c(-3, 4), c(0, -3),
  c(-3, -2), c(-4, 1, 2, -2), c(2, -4, -1, 3, -2), c(0, 0, -4, 2, -1), c(-1, 0, 0)
)
for (code in codes) exactly(c("Reshape", "reshape"), 2:4, list(shape = tuple(code)))
for (code in list(c(-1, 0), c(-3, 0), c(-2, 0), c(-1, -3))) {
  exactly("Reshape", 2:4, list(shape = code, reverse = TRUE))
}
exactly("Reshape", 2:4, list(target_shape = c(0, 6)))
exactly("Reshape", 2:4, list(target_shape = c(7, 0, 2), keep_highest = TRUE))
for (code in list(c(5, -1), c(-1, -1), c(0, 0, 0, 0), c(0, 0, -3), c(-4, 3, -1, -2), c(-4, 1))) {
  exactly("Reshape", 2:4, list(shape = code), refused = TRUE)
}
case("reshape_like", function() {
  shape <- any_shape()
  trial(normals(shape), normals(sample(c(shape, 1))))
})
case("reshape_like", times = 2, function() {
  attrs <- list(lhs_begin = 1, lhs_end = -1, rhs_begin = one_of(c(1, -2)))
  trial(normals(c(2, 6, 3)), normals(c(5, 2, 3)), attrs = attrs)
})

# MXNet's backward pass cannot sum over three repeated axes.
shaped("tile", times = 10, shape = function() any_shape(1:3), function(shape) {
  list(reps = tuple(c(maybe(1), any_shape(1:2, 1:3))))
})
shaped("repeat", function(shape) list(repeats = one_of(1:3), axis = maybe(any_axis(shape))), 10)
widened <- function(shape) ifelse(shape == 1, sample(3, length(shape), TRUE), shape)
shaped("broadcast_to", shape = thin, function(shape) {
  list(shape = tuple(widened(shape) * (runif(length(shape)) < 0.7)))
})
shaped(c("broadcast_axis", "broadcast_axes"), shape = thin, function(shape) {
  list(axis = tuple(which(shape == 1) - 1), size = tuple(widened(shape)[shape == 1]))
})
exactly("broadcast_axis", 2:3, list(axis = 0, size = 4), refused = TRUE)
case("broadcast_like", function() {
  shape <- thin()
  trial(normals(shape), normals(widened(shape)))
})
case("broadcast_like", times = 1, function() {
  trial(normals(c(1, 2, 1)), normals(3:4), attrs = list(lhs_axes = c(0, -1), rhs_axes = 1:0))
})

# Two ends of a run of positions, written in any of the ways that MXNet allows.
ends_within <- function(extent, step) {
  ends <- sort(sample(0:extent, 2))
  if (isTRUE(step < 0)) ends <- rev(ends) - 1
  outer <- if (isTRUE(step < 0)) c(extent - 1, -1) else c(0, extent)
  written <- ends - extent * (runif(2) < 0.3 & ends < extent)
  replace(written, ends == outer & (coin() | ends < 0), NA)
}
shaped(c("slice", "crop"), times = 12, function(shape) {
  shape <- head(shape, one_of(seq_along(shape)))
  steps <- if (coin()) some_of(c(NA, -2, -1, 1, 2), length(shape), replace = TRUE)
  ends <- mapply(ends_within, shape, if (is.null(steps)) 1 else steps)
  list(begin = tuple(ends[1, ]), end = tuple(ends[2, ]), step = if (length(steps)) tuple(steps))
})
exactly("slice", 3:4, list(begin = c(1, -9), end = c(9, 2)))
shaped("slice_axis", times = 12, function(shape) {
  axis <- any_axis(shape)
  ends <- ends_within(shape[axis %% length(shape) + 1], 1)
  end <- if (is.na(ends[2])) "None" else ends[2]
  list(axis = axis, begin = if (is.na(ends[1])) 0 else ends[1], end = end)
})
exactly("slice_axis", 2:3, list(axis = 1, begin = 1, end = 4), refused = TRUE)
case("slice_like", function() {
  shape <- any_shape()
  like <- vapply(shape, sample, 0, size = 1)
  trial(normals(shape), normals(like), attrs = list(axes = maybe(tuple(some_axes(shape)))))
})

case(c("SliceChannel", "split"), function() {
  shape <- any_shape(2:4, 1:3)
  axis <- any_axis(shape)
  at <- axis %% length(shape) + 1
  attrs <- list(num_outputs = one_of(1:3), axis = axis, squeeze_axis = shape[at] == 1 && coin())
  trial(normals(replace(shape, at, shape[at] * attrs$num_outputs)), attrs = attrs)
})
exactly("split", 2:3, list(num_outputs = 2), refused = TRUE)
exactly("split", c(2, 4), list(num_outputs = 2, squeeze_axis = TRUE), refused = TRUE)

case(c("Concat", "concat", "_rnn_param_concat"), function() {
  shape <- any_shape()
  axis <- any_axis(shape)
  parts <- lapply(any_shape(), function(n) normals(replace(shape, axis %% length(shape) + 1, n)))
  do.call(trial, c(parts, list(attrs = list(num_args = length(parts), dim = axis))))
})
case("Concat", times = 1, refused = TRUE, function() {
  trial(normals(2:3), normals(3:4), attrs = list(num_args = 2))
})
case("stack", function() {
  shape <- any_shape()
  parts <- replicate(one_of(1:3), normals(shape), simplify = FALSE)
  attrs <- list(num_args = length(parts), axis = any_axis(c(shape, 1)))
  do.call(trial, c(parts, list(attrs = attrs)))
})
