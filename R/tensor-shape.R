#' Reshape and combine tensors
#'
#' These work on [tensors][tnr_tensor] as they do on R arrays, and carry gradients. `tnr_concat()`
#' joins arrays along any axis (dimension), as `rbind()` does along the first and `cbind()` along
#' the second.
#'
#' The number of observations in a [symbol][tnr_input] is not known yet, so its `dim()` starts with
#' `NA` and its `length()` is `NA`. When you reshape a symbol, keep the `NA` first:
#' `dim(x) <- c(NA, 4, 7)`.
#'
#' `cbind()` and `rbind()` recycle a vector only if it fits a whole number of times. Inside
#' [tnr_compile()], the length of a result cannot depend on the values, so `sort()` cannot drop
#' missing values. If there may be any, set `na.last` to `TRUE` or `FALSE`.
#'
#' @param x,a A tensor or symbol.
#' @param value The new length of each axis, or `NULL` for a vector. Names are dropped.
#' @param perm The new order of the axes. `NULL` reverses them.
#' @param resize Whether the result's `dim()` is reordered too, as in [aperm()].
#' @param ... Tensors and R arrays to combine. `tnr_concat()` also takes one list of them. For
#'   `rep()`, its usual `times`, `each` and `length.out`.
#' @param axis The axis to join along. `NULL` is the last.
#' @param recursive,use.names,deparse.level Not used.
#' @param lag,differences As for [diff()].
#' @param decreasing Whether the largest comes first.
#' @param na.last Whether `NaN` comes last or first. `NA` drops it.
#' @return A tensor or symbol.
#' @examples
#' x <- tnr_tensor(1:6)
#' dim(x) <- c(2, 3)
#' rbind(t(x), 0L)
#' tnr_concat(x, x, axis = 1)
#' sort(c(x, 10L), decreasing = TRUE)
#' @name tensor-shape
NULL

#' @rdname tensor-shape
#' @export
length.tnr_symbol <- function(x) {
  # ifelse() would return its condition, and so build another network than the one written.
  if (is_called_by(list(ifelse, pmin, pmax))) {
    stop_tnr(
      "argument", "ifelse(), pmin() and pmax() cannot be part of a network.",
      fix = "Use tnr_where(), tnr_pmin() or tnr_pmax()."
    )
  }
  prod(engine_shape(x))
}

# rowSums() and its kin ask this first, and would report that a symbol has too few axes.
#' @export
is.array.tnr_symbol <- function(x) {
  if (is_called_by(list(rowSums, colSums, rowMeans, colMeans))) {
    advice <- advice_on_base_function(sys.parent())
    stop_tnr(c("argument", "no_numbers"), "A network has no numbers of its own.", fix = advice)
  }
  FALSE
}

#' @rdname tensor-shape
#' @export
`dim<-.tnr_value` <- function(x, value) {
  if (is.null(value)) {
    return(flatten_value(x, "Removing `dim`"))
  }
  if (is_value(value)) value <- peek_numbers(value)
  shape <- shape_of(x)
  known <- if (anyNA(shape) && isTRUE(is.na(value[1]))) c(1, value[-1]) else value
  check_extents(known, "dim")
  if (anyNA(shape) && !anyNA(value)) {
    stop_tnr(
      "shape", "The `dim` of a symbol must start with NA, for its observations.",
      fix = paste0("Use dim(x) <- c(NA, ", prod(shape, na.rm = TRUE), ") or the like.")
    )
  }
  if (prod(known) != prod(shape, na.rm = TRUE)) {
    stop_tnr(
      "shape", "Shape ", describe_shape(shape), " cannot become ", describe_shape(value),
      ": the numbers of elements differ."
    )
  }
  reshape_value(x, as.double(value))
}

#' @rdname tensor-shape
#' @export
`names<-.tnr_value` <- function(x, value) x

#' @rdname tensor-shape
#' @export
`dimnames<-.tnr_value` <- function(x, value) x

#' @rdname tensor-shape
#' @export
t.tnr_value <- function(x) {
  shape <- shape_of(x)
  if (length(shape) > 2) {
    stop_tnr(
      "shape", "t() needs a vector or a matrix, not shape ", describe_shape(shape), ".",
      fix = "Use aperm() to reorder the axes of an array."
    )
  }
  if (length(shape) == 1) x <- reshape_value(x, c(shape, 1))
  engine_apply("permute", list(x), list(axes = 2:1))
}

#' @rdname tensor-shape
#' @export
aperm.tnr_value <- function(a, perm = NULL, resize = TRUE, ...) {
  a <- check_array(a)
  shape <- shape_of(a)
  if (is.null(perm)) perm <- rev(seq_along(shape))
  if (length(perm) != length(shape)) {
    stop_argument("perm", paste("an order of the", length(shape), "axes"), perm)
  }
  moved <- apply_op("permute", a, attrs = list(axes = check_axes(perm, a, "perm")))
  if (check_flag(resize, "resize")) moved else reshape_value(moved, shape)
}

#' @rdname tensor-shape
#' @export
rep.tnr_value <- function(x, ...) {
  x <- flatten_value(x, "rep()")
  counts <- lapply(list(...), function(count) if (is_value(count)) peek_numbers(count) else count)
  positions <- tryCatch(do.call(rep, c(list(seq_along(x)), counts)), error = function(error) {
    stop_tnr("argument", "rep() cannot repeat the tensor: ", conditionMessage(error), ".")
  })
  x[positions]
}

#' @rdname tensor-shape
#' @export
rev.tnr_value <- function(x) reversed_along(flatten_value(x, "rev()"), 1)

#' @rdname tensor-shape
#' @export
diff.tnr_value <- function(x, lag = 1, differences = 1, ...) {
  x <- if (length(shape_of(x)) == 2) x else flatten_value(x, "diff()")
  if (anyNA(shape_of(x))) stop_observations("diff()", shape_of(x))
  lag <- check_count(lag, "lag")
  for (i in seq_len(check_count(differences, "differences"))) {
    count <- shape_of(x)[1] - lag
    if (count <= 0) {
      return(x[0])
    }
    x <- slice_value(x, 1, lag, count) - slice_value(x, 1, 0, count)
  }
  x
}

#' @rdname tensor-shape
#' @export
sort.tnr_value <- function(x, decreasing = FALSE, na.last = NA, ...) { # nolint: object_name_linter.
  if (!identical(na.last, NA)) check_flag(na.last, "na.last")
  if (isTRUE(list(...)$index.return)) {
    stop_tnr("argument", "sort() of a tensor has no `index.return`.", fix = "Use order().")
  }
  x <- flatten_value(x, "sort()")
  if (isFALSE(na.last)) {
    return(rev(tnr_sort(x, decreasing = !check_flag(decreasing, "decreasing"))))
  }
  sorted <- tnr_sort(x, decreasing = decreasing)
  if (isTRUE(na.last)) {
    return(sorted)
  }
  if (!has_data(x)) refuse_missing(sorted) else if (anyNA(x)) sorted[!is.na(sorted)] else sorted
}
