#' @rdname tensor-shape
#' @export
tnr_concat <- function(..., axis = NULL) {
  parts <- list(...)
  if (length(parts) == 1 && is.list(parts[[1]])) parts <- parts[[1]]
  parts <- check_parts(parts)
  if (length(parts) == 0) stop_tnr("argument", "tnr_concat() needs at least one tensor.")
  parts <- lapply(parts, function(part) if (is_value(part)) check_array(part) else part)
  concat_values(parts, check_axis(axis, parts[[1]]))
}

check_parts <- function(parts) {
  given <- which(!vapply(parts, is.null, NA, USE.NAMES = FALSE))
  lapply(given, function(i) check_operand(parts[[i]], paste0("..", i)))
}

concat_values <- function(parts, axis) {
  for (part in parts) if (axis <= length(engine_shape(part))) keep_observations_apart(axis, part)
  engine_apply("concat", parts, list(axis = axis))
}

join_elements <- function(parts, action) {
  concat_values(lapply(check_parts(parts), flatten_value, action), 1)
}

# nolint start: object_name_linter.

#' @rdname tensor-shape
#' @export
c.tnr_value <- function(..., recursive = FALSE, use.names = TRUE) join_elements(list(...), "c()")

#' @rdname tensor-shape
#' @export
cbind.tnr_value <- function(..., deparse.level = 1) bind_matrices(list(...), 2, "cbind()")

#' @rdname tensor-shape
#' @export
rbind.tnr_value <- function(..., deparse.level = 1) bind_matrices(list(...), 1, "rbind()")

# nolint end

# As in R, matrices set the shared extent, or else the longest vector does, and empty vectors
# count only when that extent is zero.
bind_matrices <- function(parts, axis, action) {
  parts <- check_parts(parts)
  shapes <- lapply(parts, shape_of)
  is_matrix <- lengths(shapes) == 2
  sizes <- vapply(shapes, prod, 0)
  shared <- if (any(is_matrix)) shapes[is_matrix][[1]][3 - axis] else max(sizes)
  parts[!is_matrix] <- lapply(parts[!is_matrix], as_line, shared, axis, action)
  concat_values(parts[is_matrix | !sizes %in% 0 | shared %in% 0], axis)
}

# A vector as one row or column of `size` elements.
as_line <- function(x, size, axis, action) {
  shape <- shape_of(x)
  line <- if (axis == 2) c(size, 1) else c(1, size)
  if (anyNA(shape) && length(shape) > 1) stop_observations(action, shape)
  if (identical(as.double(shape), as.double(size))) {
    return(reshape_value(x, line))
  }
  if (isTRUE(length(x) == 0)) {
    return(x)
  }
  if (!isTRUE(size %% length(x) == 0)) {
    stop_tnr(
      "shape", action, " cannot recycle ", describe_shape(length(x)), " elements to fill ",
      describe_shape(size), if (axis == 2) " rows." else " columns."
    )
  }
  reshape_value(recycle_value(x, size), line)
}
