#' Turn a tensor into R data
#'
#' These copy a tensor's numbers into plain R objects. `as.array()` gives a vector without `dim`
#' for a tensor of one axis. `"int64"` becomes double, which is exact up to 2^53. `summary()` and
#' the other methods here, like any function that knows nothing of tensors, work on those numbers.
#'
#' R objects carry no gradient. Inside [tnr_grad()] your own code may convert a single number,
#' to print it or to choose a branch. Converting more gives a warning, unless they have been through
#' [tnr_stop_gradient()]; `c(x)` makes a vector that keeps its gradient. A function of base R or
#' stats that converts, as [sd()] does, raises an error, since its result would wrongly count as a
#' constant.
#'
#' @param x,object,target A tensor.
#' @param current A tensor or R array.
#' @param tolerance The mean relative difference that counts as equal. `NULL` is the square root of
#'   the precision of the coarser type.
#' @param mode,row.names,optional,logarithm,... As for the methods for R arrays.
#' @return What the same function returns for an R array.
#' @examples
#' x <- tnr_tensor(matrix(c(0.1, 0.2, 0.3, 0.4), 2))
#' as.array(x)
#' if (as.logical(sum(x) > 0.5)) as.numeric(max(x))
#' all.equal(x, matrix(1:4 / 10, 2))
#' @name tensor-convert
NULL

# The numbers for a conversion method, unless base or stats called it and would lose a gradient.
converted <- function(x) {
  if (engine_info(x)$tracked) {
    parents <- sys.parents()
    caller <- parents[sys.parent()]
    # as.vector() dispatches from inside a frame of its own.
    if (caller > 0 && identical(sys.function(caller), as.vector)) caller <- parents[caller]
    if (environmentName(topenv(sys.frame(caller))) %in% c("base", "stats")) stop_lost_gradient()
    if (length(x) > 1) warn_lost_gradient()
  }
  engine_array(x)
}

constant_numbers <- function(x) {
  if (engine_info(x)$tracked) stop_lost_gradient()
  engine_array(x)
}

# as.vector(x %*% w) is how R code drops a `dim`, and its author expects the gradient to pass.
warn_lost_gradient <- function() {
  warn_tnr(
    "gradient", "A tensor was turned into R numbers, which the gradient treats as constants.",
    fix = "Use c(x) for a vector that keeps its gradient, or convert tnr_stop_gradient(x)."
  )
}

stop_lost_gradient <- function() {
  stop_tnr(
    "argument", "A function of base R or stats read a tensor as plain numbers, ",
    "which would lose its gradient.",
    fix = "Write that step with tensor operations, or give it tnr_stop_gradient(x)."
  )
}

#' @rdname tensor-convert
#' @export
as.array.tnr_value <- function(x, ...) converted(x)

#' @rdname tensor-convert
#' @export
as.matrix.tnr_value <- function(x, ...) as.matrix(converted(x), ...)

#' @rdname tensor-convert
#' @export
as.vector.tnr_value <- function(x, mode = "any") as.vector(converted(x), mode)

#' @rdname tensor-convert
#' @export
as.double.tnr_value <- function(x, ...) as.double(converted(x))

#' @rdname tensor-convert
#' @export
as.integer.tnr_value <- function(x, ...) as.integer(engine_array(x))

#' @rdname tensor-convert
#' @export
as.logical.tnr_value <- function(x, ...) as.logical(engine_array(x))

#' @rdname tensor-convert
#' @export
as.list.tnr_value <- function(x, ...) as.list(converted(x))

# nolint start: object_name_linter.

#' @rdname tensor-convert
#' @export
as.data.frame.tnr_value <- function(x, row.names = NULL, optional = FALSE, ...) {
  x <- converted(x)
  as.data.frame(x, row.names = row.names, optional = optional, ...)
}

# nolint end

# A tensor's class would hide from these that it is a matrix, or pass itself on to their results.

#' @rdname tensor-convert
#' @export
summary.tnr_tensor <- function(object, ...) summary(constant_numbers(object), ...)

#' @rdname tensor-convert
#' @importFrom stats quantile
#' @export
quantile.tnr_tensor <- function(x, ...) quantile(constant_numbers(x), ...)

#' @rdname tensor-convert
#' @param na.rm Whether to leave out NaN.
#' @importFrom stats median
#' @export
median.tnr_tensor <- function(x, na.rm = FALSE, ...) { # nolint: object_name_linter.
  if (!anyNA(x) || isTRUE(na.rm)) NextMethod() else tnr_tensor(NaN, tnr_dtype(x), tnr_device(x))
}

#' @rdname tensor-convert
#' @export
unique.tnr_tensor <- function(x, ...) unique(constant_numbers(x), ...)

#' @rdname tensor-convert
#' @export
duplicated.tnr_tensor <- function(x, ...) duplicated(engine_array(x), ...)

#' @rdname tensor-convert
#' @export
isSymmetric.tnr_tensor <- function(object, ...) isSymmetric(engine_array(object), ...)

#' @rdname tensor-convert
#' @export
determinant.tnr_tensor <- function(x, logarithm = TRUE, ...) {
  determinant(constant_numbers(x), logarithm, ...)
}

#' @rdname tensor-convert
#' @method all.equal tnr_tensor
#' @export
all.equal.tnr_tensor <- function(target, current, tolerance = NULL, ...) {
  if (is.null(tolerance)) {
    types <- c(tnr_dtype(target), if (is_value(current)) tnr_dtype(current))
    tolerance <- sqrt(if ("float32" %in% types) 2^-23 else .Machine$double.eps)
  }
  if (is_value(current)) current <- engine_array(current)
  all.equal(engine_array(target), current, tolerance = tolerance, ...)
}
