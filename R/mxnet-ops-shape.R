# MXNet's operators that rearrange or repeat the elements of one array.

# `f(x, attrs)` takes the one input.
mx_rearranging <- function(f, params = list(), ...) {
  force(f)
  mx_operator(function(x, attrs, node) f(x[[1]], attrs), params, ...)
}

mx_axes_ops <- function() {
  list(
    transpose = mx_rearranging(mx_transpose, list(axes = mx_tuple(NULL))),
    SwapAxis = mx_rearranging(
      function(x, attrs) mx_swap_axes(x, from_zero(c(attrs$dim1, attrs$dim2), rank_of(x))),
      list(dim1 = mx_int(0), dim2 = mx_int(0)),
      aliases = "swapaxes"
    ),
    expand_dims = mx_rearranging(
      function(x, attrs) with_new_axes(x, from_zero(attrs$axis, rank_of(x) + 1)),
      list(axis = mx_int())
    ),
    squeeze = mx_rearranging(mx_squeeze, list(axis = mx_tuple(NULL))),
    reverse = mx_rearranging(
      function(x, attrs) Reduce(reversed_along, distinct_axes(attrs$axis, rank_of(x)), x),
      list(axis = mx_tuple()),
      aliases = "flip", shapes = mx_shapes_alike
    ),
    depth_to_space = mx_rearranging(mx_depth_to_space, list(block_size = mx_int())),
    space_to_depth = mx_rearranging(mx_space_to_depth, list(block_size = mx_int()))
  )
}

mx_transpose <- function(x, attrs) {
  rank <- rank_of(x)
  if (length(attrs$axes) == 0) {
    return(permute_to(x, rev(seq_len(rank))))
  }
  permute_to(x, distinct_axes(attrs$axes, rank))
}

mx_swap_axes <- function(x, pair) permute_to(x, replace(seq_len(rank_of(x)), pair, rev(pair)))

mx_squeeze <- function(x, attrs) {
  shape <- extents(x)
  axes <- if (is.null(attrs$axis)) which(shape == 1) else distinct_axes(attrs$axis, length(shape))
  mx_check_single(x, axes)
  mx_reshape_to(x, shape[!seq_along(shape) %in% axes])
}

mx_check_single <- function(x, axes) {
  wide <- axes[extents(x)[keep_observations_apart(axes, x)] != 1]
  if (length(wide) > 0) {
    stop_tnr("shape", "Axis ", wide[1] - 1, " must have 1 element, not ", extents(x)[wide[1]], ".")
  }
}

mx_check_positive <- function(value, name) {
  if (anyNA(value) || any(value < 1)) stop_argument(name, "1 or more", value)
  value
}

mx_check_blocks <- function(x, size, divisors) {
  mx_check_positive(size, "block_size")
  if (rank_of(x) != 4 || any(extents(x) %% divisors != 0, na.rm = TRUE)) {
    stop_tnr(
      "shape", "The R dim ", describe_shape(rev(extents(x))),
      " is not that of images that divide into blocks of ", size, "."
    )
  }
  extents(x)
}

mx_depth_to_space <- function(x, attrs) {
  size <- attrs$block_size
  shape <- mx_check_blocks(x, size, c(1, size^2, 1, 1))
  depth <- shape[2] / size^2
  blocks <- reshape_to(x, c(shape[1], size, size, depth, shape[3:4]))
  reshape_to(permute_to(blocks, c(1, 4, 5, 2, 6, 3)), c(shape[1], depth, shape[3:4] * size))
}

mx_space_to_depth <- function(x, attrs) {
  size <- attrs$block_size
  shape <- mx_check_blocks(x, size, c(1, 1, size, size))
  places <- shape[3:4] / size
  blocks <- reshape_to(x, c(shape[1:2], places[1], size, places[2], size))
  reshape_to(permute_to(blocks, c(1, 4, 6, 2, 3, 5)), c(shape[1], shape[2] * size^2, places))
}

mx_repeating_ops <- function() {
  list(
    tile = mx_rearranging(mx_tile, list(reps = mx_tuple())),
    `repeat` = mx_rearranging(mx_repeat, list(repeats = mx_int(), axis = mx_int(NULL))),
    broadcast_to = mx_rearranging(mx_broadcast_to, list(shape = mx_tuple(integer()))),
    broadcast_axis = mx_rearranging(
      mx_broadcast_axis, list(axis = mx_tuple(integer()), size = mx_tuple(integer())),
      aliases = "broadcast_axes"
    ),
    broadcast_like = mx_operator(
      mx_broadcast_like, list(lhs_axes = mx_tuple(NULL), rhs_axes = mx_tuple(NULL)), c("lhs", "rhs")
    )
  )
}

# With `each`, the copies of an element stand together.
mx_copies_along <- function(x, axis, count, each) {
  if (count == 1) {
    return(x)
  }
  shape <- extents(x)
  keep_observations_apart(axis, x)
  copies <- broadcast_to(with_new_axes(x, axis + each), append(shape, count, axis + each - 1))
  reshape_to(copies, replace(shape, axis, shape[axis] * count))
}

mx_tile <- function(x, attrs) {
  reps <- mx_check_positive(attrs$reps, "reps")
  x <- with_rank(x, max(rank_of(x), length(reps)))
  skipped <- rank_of(x) - length(reps)
  for (i in seq_along(reps)) x <- mx_copies_along(x, skipped + i, reps[i], each = FALSE)
  x
}

mx_repeat <- function(x, attrs) {
  if (is.null(attrs$axis)) x <- mx_flat(x)
  axis <- if (is.null(attrs$axis)) 1 else from_zero(attrs$axis, rank_of(x))
  mx_copies_along(x, axis, mx_check_positive(attrs$repeats, "repeats"), each = TRUE)
}

# An extent of 0 stays as it is.
mx_broadcast_to <- function(x, attrs) {
  if (length(attrs$shape) != rank_of(x) || !isTRUE(all(attrs$shape >= 0))) {
    stop_argument("shape", paste(rank_of(x), "extents, one for each axis"), rev(attrs$shape))
  }
  broadcast_to(x, ifelse(attrs$shape == 0, extents(x), attrs$shape))
}

mx_broadcast_axis <- function(x, attrs) {
  if (length(attrs$size) != length(attrs$axis)) {
    stop_argument("size", "as long as `axis`", rev(attrs$size))
  }
  axes <- distinct_axes(attrs$axis, rank_of(x))
  mx_check_single(x, axes)
  broadcast_to(x, replace(extents(x), axes, mx_check_positive(attrs$size, "size")))
}

mx_broadcast_like <- function(x, attrs, node) {
  axes <- Map(function(x, given) {
    if (is.null(given)) seq_len(rank_of(x)) else from_zero(given, rank_of(x))
  }, x, attrs[c("lhs_axes", "rhs_axes")])
  if (length(axes[[1]]) != length(axes[[2]])) {
    stop_tnr("shape", "It needs as many axes of `lhs` as of `rhs`.")
  }
  shape <- replace(extents(x[[1]]), axes[[1]], extents(x[[2]])[axes[[2]]])
  y <- broadcast_to(x[[1]], shape)
  if (identical(is.na(shape), is.na(extents(y)))) y else mx_for_observations(y, shape, x[[2]])
}

# Repeats `x` for each observation of the symbol `like`, on the axis that is NA in `shape`.
mx_for_observations <- function(x, shape, like) {
  for (axis in which(!is.na(extents(like)))) like <- slice_value(like, axis, 0, 1)
  plus(x, reshape_to(mx_filled_like(like, 0), ifelse(is.na(shape), NA, 1)))
}
