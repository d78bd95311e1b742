# MXNet's operators that choose elements. Indices are floats that count from 0.

mx_index_ops <- function() {
  list(
    take = mx_operator(
      mx_take, list(axis = mx_int(0), mode = mx_choice(c("clip", "wrap", "raise"), "clip")),
      c("a", "indices")
    ),
    pick = mx_operator(
      mx_pick,
      list(
        axis = mx_int(-1), keepdims = mx_flag(FALSE), mode = mx_choice(c("clip", "wrap"), "clip")
      ),
      c("data", "index"),
      aliases = "choose_element_0index", shapes = mx_pick_shapes
    ),
    batch_take = mx_operator(
      function(x, attrs, node) mx_pick(x, list(axis = 1, keepdims = FALSE, mode = "clip"), node),
      inputs = c("a", "indices")
    ),
    fill_element_0index = mx_operator(mx_fill_elements, inputs = c("lhs", "mhs", "rhs")),
    gather_nd = mx_operator(mx_gather_nd, inputs = c("data", "indices")),
    one_hot = mx_operator(
      mx_one_hot,
      list(
        depth = mx_int(), on_value = mx_number(1), off_value = mx_number(0),
        dtype = mx_choice(mx_cast_types, "float32")
      ),
      "indices"
    ),
    where = mx_operator(
      mx_where,
      inputs = c("condition", "x", "y"),
      shapes = function(known, attrs, outputs) {
        found <- mx_shapes_alike(known[c("x", "y")], attrs, outputs)
        if (is.null(known$condition)) found$condition <- found[["x"]]
        found
      }
    )
  )
}

# Whole positions among `extent`. The engine refuses those that "raise" leaves outside.
mx_positions <- function(index, extent, mode) {
  index <- apply_op("trunc", index)
  cast_value(dtype = "int64", switch(mode,
    clip = clipped_to(index, 0, extent - 1),
    wrap = broadcasting("modulo", index, extent),
    raise = either(broadcasting("less", index, 0), plus(index, extent), index)
  ))
}

mx_take <- function(x, attrs, node) {
  axis <- keep_observations_apart(from_zero(attrs$axis, rank_of(x[[1]])), x[[1]])
  index <- mx_positions(x[[2]], extents(x[[1]])[axis], attrs$mode)
  apply_op("take", x[[1]], index, attrs = list(axis = axis))
}

# One position for each lane of `data` along `axis`, shaped for the engine's gather and scatter.
mx_lane_positions <- function(data, index, axis, mode) {
  shape <- extents(data)
  keep_observations_apart(axis, data)
  lanes <- list(shape[-axis], replace(shape, axis, 1))
  if (!any(vapply(lanes, identical, NA, extents(index)))) {
    stop_tnr(
      "shape", "An array with the R dim ", describe_shape(rev(shape)), " needs an index with ",
      describe_shape(rev(lanes[[2]])), ", not ", describe_shape(rev(extents(index))), "."
    )
  }
  reshape_to(mx_positions(index, shape[axis], mode), lanes[[2]])
}

mx_pick <- function(x, attrs, node) {
  axis <- from_zero(attrs$axis, rank_of(x[[1]]))
  index <- mx_lane_positions(x[[1]], x[[2]], axis, attrs$mode)
  y <- apply_op("gather", x[[1]], index, attrs = list(axis = axis))
  if (attrs$keepdims) y else mx_reshape_to(y, extents(y)[-axis])
}

mx_pick_shapes <- function(known, attrs, outputs) {
  if (is.null(known$data) || !is.null(known$index)) {
    return(list())
  }
  lanes <- known$data[-from_zero(attrs$axis, length(known$data))]
  list(index = if (length(lanes) == 0) 1 else lanes)
}

# In each row of `lhs`, the element that `rhs` names becomes that row's `mhs`.
mx_fill_elements <- function(x, attrs, node) {
  mx_check_alike(x[2:3])
  index <- mx_lane_positions(x[[1]], x[[3]], from_zero(1, rank_of(x[[1]])), "raise")
  apply_op("scatter", x[[1]], index, reshape_to(x[[2]], extents(index)), attrs = list(axis = 2))
}

# The first axis of `indices` runs over the leading axes of `data`.
mx_gather_nd <- function(x, attrs, node) {
  shape <- extents(x[[1]])
  count <- extents(x[[2]])[keep_observations_apart(1, x[[2]])]
  if (rank_of(x[[2]]) < 2 || count > length(shape)) {
    stop_tnr("shape", "`indices` needs two axes or more, the first of 1 to ", length(shape), ".")
  }
  leading <- keep_observations_apart(seq_len(count), x[[1]])
  place <- constant(0, "int64", node$device)
  for (axis in leading) {
    # Looking each index up refuses one that is outside its own axis.
    along <- mx_positions(part_of(x[[2]], 1, axis), shape[axis], "raise")
    valid <- counting_along(1, 1, shape[axis], node$device)
    along <- apply_op("take", valid, along, attrs = list(axis = 1))
    place <- plus(times(place, as.integer(shape[axis])), along)
  }
  rows <- reshape_to(x[[1]], c(prod(shape[leading]), shape[-leading]))
  apply_op("take", rows, place, attrs = list(axis = 1))
}

# An index outside the depth marks nothing.
mx_one_hot <- function(x, attrs, node) {
  index <- with_new_axes(apply_op("trunc", x[[1]]), rank_of(x[[1]]) + 1)
  levels <- constant_like(seq_len(mx_check_positive(attrs$depth, "depth")) - 1, index)
  is_on <- broadcasting("equal", index, levels)
  mx_cast(either(is_on, scalar_like(attrs$on_value, index), attrs$off_value), attrs)
}

# A condition with one axis chooses whole rows.
mx_where <- function(x, attrs, node) {
  condition <- x[[1]]
  shape <- extents(mx_check_alike(x[2:3])[[1]])
  if (identical(extents(condition), shape[1])) {
    condition <- reshape_to(condition, replace(shape, -1, 1))
  } else {
    mx_check_alike(x)
  }
  either(broadcasting("not_equal", condition, 0), x[[2]], x[[3]])
}
