# What the tensor functions share: telling values apart, and checking operands and axes.

dtypes <- c("float32", "float64", "int32", "int64", "bool")
float_dtypes <- c("float32", "float64")

is_value <- function(x) inherits(x, "tnr_value")
is_tensor <- function(x) inherits(x, "tnr_tensor")
has_data <- function(x) !is_value(x) || engine_info(x)$has_data
# Whether R may have the plain numbers: there are some, and no gradient would be lost.
is_readable <- function(x) !is_value(x) || has_data(x) && !engine_info(x)$tracked
is_float <- function(x) engine_info(x)$dtype %in% float_dtypes

# Whether one of `functions` called the function that asks.
is_called_by <- function(functions) {
  caller <- sys.function(sys.parent(2))
  is_among(caller, functions)
}

is_among <- function(caller, functions) {
  for (f in functions) if (identical(caller, f, ignore.srcref = FALSE)) return(TRUE)
  FALSE
}

# bit64 keeps integers in the bits of doubles, which would be read as other numbers.
is_numbers <- function(x) (is.numeric(x) || is.logical(x)) && !inherits(x, "integer64")

# The extents of a value or an R array. A single number has one, as in R.
shape_of <- function(x) {
  shape <- engine_shape(x)
  if (length(shape) > 0) shape else 1L
}

# `x` is left an R array if it is one, so that it takes the type of the tensor it meets.
check_operand <- function(x, name) {
  if (is_value(x) || is_numbers(x)) {
    return(x)
  }
  fix <- if (is.factor(x)) "Use as.integer() for its codes, or model.matrix() for indicators."
  stop_argument(name, "a tensor, or a numeric or logical array", x, fix = fix)
}

check_value <- function(x, name = "x") {
  if (is_value(x)) x else engine_tensor(check_operand(x, name))
}

# As check_value(), with at least one axis for an operator to work along.
check_array <- function(x, name = "x") {
  x <- check_value(x, name)
  if (length(engine_shape(x)) == 0) reshape_value(x, 1) else x
}

check_extents <- function(shape, name = "shape") {
  if (length(shape) == 0 || !is_whole(shape) || any(shape < 0)) {
    stop_argument(name, "one or more whole numbers from 0", shape)
  }
  as.double(shape)
}

check_axes <- function(axes, x, name = "axes") {
  shape <- shape_of(x)
  if (!is_whole(axes) || any(axes < 1 | axes > length(shape)) || anyDuplicated(axes)) {
    wanted <- paste0("from 1 to ", length(shape), if (length(axes) > 1) " without repeats")
    stop_argument(name, wanted, axes, fix = paste0("The shape is ", describe_shape(shape), "."))
  }
  as.integer(axes)
}

# NULL is the last axis.
check_axis <- function(axis, x) {
  if (is.null(axis)) axis <- length(shape_of(x))
  if (length(axis) != 1) stop_argument("axis", "one whole number", axis)
  keep_observations_apart(check_axes(axis, x, "axis"), x)
}

# Otherwise a network's answer for one observation would depend on the rest of its batch.
keep_observations_apart <- function(axes, x) {
  shape <- engine_shape(x)
  mixed <- axes[is.na(shape[axes])]
  if (length(mixed) > 0) stop_observations(paste("Working along axis", mixed[1]), shape)
  axes
}

apply_op <- function(op, ..., attrs = NULL) engine_apply(op, list(...), attrs)

cast_value <- function(x, dtype) {
  if (engine_info(x)$dtype == dtype) x else apply_op("cast", x, attrs = list(dtype = dtype))
}

# Keeps R's order of elements. NA in `shape` is a symbol's number of observations.
reshape_value <- function(x, shape) {
  if (!is_value(x)) {
    return(array(x, shape))
  }
  shape[is.na(shape)] <- -1
  engine_apply("reshape_columns", list(x), list(shape = shape))
}

# The elements as a vector, in R's order. `action` starts the message for a symbol.
flatten_value <- function(x, action) {
  if (!is_value(x)) {
    return(as.vector(x))
  }
  shape <- engine_shape(x)
  if (anyNA(shape)) stop_observations(action, shape)
  if (length(shape) == 1) x else reshape_value(x, prod(shape))
}

# `size` elements, repeated as R recycles them.
recycle_value <- function(x, size) {
  if (!is_value(x)) {
    return(rep_len(x, size))
  }
  x <- flatten_value(x, "Recycling")
  if (length(x) == size) {
    return(x)
  }
  copies <- list(shape = c(length(x), size / length(x)))
  reshape_value(apply_op("broadcast", reshape_value(x, c(length(x), 1)), attrs = copies), size)
}

stop_observations <- function(action, shape) {
  stop_tnr(
    c("shape", "mixed_observations"), action, " would mix the observations of a symbol of shape ",
    describe_shape(shape), ".",
    fix = "Work along its other axes, as in x[, 1] or tnr_sum(x, axes = 2)."
  )
}
