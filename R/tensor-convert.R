#' Turn a tensor into R data
#'
#' These copy a tensor's numbers into plain R objects. `as.array()` gives a vector without `dim`
#' for a tensor of one axis. `"int64"` becomes double, which is exact up to 2^53.
#'
#' R objects carry no gradient. Inside [tnr_grad()] your own code may convert a tensor, to print
#' it or to choose a branch. A function of base R or stats that does so, as [sd()] does, raises an
#' error, since its result would wrongly count as a constant.
#'
#' @param x,target A tensor.
#' @param current A tensor or R array.
#' @param tolerance The mean relative difference that counts as equal. `NULL` is the square root of
#'   the precision of the coarser type.
#' @param mode,row.names,optional,... As for the methods for R arrays.
#' @return What the same function returns for an R array.
#' @examples
#' x <- tnr_tensor(matrix(c(0.1, 0.2, 0.3, 0.4), 2))
#' as.array(x)
#' if (as.logical(sum(x) > 0.5)) as.numeric(max(x))
#' all.equal(x, matrix(1:4 / 10, 2))
#' @name tensor-convert
NULL

read_numbers <- function(x) {
  if (!has_data(x)) {
    if (is_tensor(x)) {
      stop_tnr(
        "argument", "A tensor has no numbers while tnr_compile() traces the function.",
        fix = "Use tnr_where() in place of `if`, and wrap an argument in I() to keep it a constant."
      )
    }
    stop_tnr(
      "argument", "A symbol has no numbers: it stands for a step in a network.",
      fix = "Fit the network with tnr_fit(), then use predict()."
    )
  }
  engine_array(x)
}

# The numbers for a conversion method, unless base or stats called it and would lose a gradient.
converted <- function(x) {
  if (engine_info(x)$tracked) {
    parents <- sys.parents()
    caller <- parents[sys.parent()]
    # as.vector() dispatches from inside a frame of its own.
    if (caller > 0 && identical(sys.function(caller), as.vector)) caller <- parents[caller]
    if (environmentName(topenv(sys.frame(caller))) %in% c("base", "stats")) stop_untracked()
  }
  read_numbers(x)
}

stop_untracked <- function() {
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
as.integer.tnr_value <- function(x, ...) as.integer(converted(x))

#' @rdname tensor-convert
#' @export
as.logical.tnr_value <- function(x, ...) as.logical(converted(x))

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

#' @rdname tensor-convert
#' @method all.equal tnr_tensor
#' @export
all.equal.tnr_tensor <- function(target, current, tolerance = NULL, ...) {
  if (is.null(tolerance)) {
    types <- c(tnr_dtype(target), if (is_value(current)) tnr_dtype(current))
    tolerance <- sqrt(if ("float32" %in% types) 2^-23 else .Machine$double.eps)
  }
  if (is_value(current)) current <- read_numbers(current)
  all.equal(read_numbers(target), current, tolerance = tolerance, ...)
}
