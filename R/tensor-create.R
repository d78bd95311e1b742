#' Make a tensor
#'
#' A tensor is an array that tnr's engine holds. It is a value, and behaves as the R array that it
#' was made from: see [tensor-math], [tensor-index], [tensor-shape] and [tensor-convert].
#'
#' @section Differences from R arrays:
#' * Axes of length 1 broadcast. A vector recycles only where its length is 1 or the first extent.
#' * Doubles become `"float32"`, integers `"int32"` and logicals `"bool"`. An R operand takes a
#'   float tensor's type; two tensors take the wider one.
#' * `NA` becomes `NaN` in floats, and is an error in other types.
#' * Names and dimnames are dropped.
#' * An index out of range is an error.
#' * Comparisons give tensors, so write `if (as.logical(x > 0))`.
#'
#' @param x For `tnr_tensor()`, a numeric or logical vector, matrix or array, a data frame of such
#'   columns, or a tensor to convert. Otherwise a tensor.
#' @param dtype `"float32"`, `"float64"`, `"int32"`, `"int64"` or `"bool"`. `NULL` keeps a tensor's
#'   type, and takes the default for an R array.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`; see [tnr_devices()]. `NULL` keeps a
#'   tensor's device.
#' @param shape The extents.
#' @return A tensor. `tnr_dtype()` and `tnr_device()` return a string.
#' @seealso [tnr_runif()] for random tensors, [tnr_grad()] for gradients.
#' @examples
#' x <- tnr_tensor(matrix(1:6, 2), dtype = "float32")
#' exp(x)[, -1] %*% t(x[, 2:3])
#' tnr_dtype(x > 2)
#' tnr_device(x)
#' tnr_zeros(c(2, 3)) + tnr_ones(c(1, 3))
#' @export
tnr_tensor <- function(x, dtype = NULL, device = NULL) {
  if (!is.null(dtype)) check_choice(dtype, "dtype", dtypes)
  if (!is.null(device)) device <- resolve_device(device)
  if (inherits(x, "tnr_symbol")) {
    return(if (is.null(dtype)) x else cast_value(x, dtype))
  }
  if (is.data.frame(x)) x <- numeric_columns(x)
  engine_tensor(check_operand(x, "x"), dtype, device)
}

numeric_columns <- function(x) {
  unusable <- names(x)[!vapply(x, is_numbers, NA)]
  if (length(unusable) > 0) {
    stop_tnr(
      "argument", "`x` has columns that are not numeric: ", enumerate(paste0("`", unusable, "`")),
      ".",
      fix = "Leave them out, or code them as numbers with model.matrix()."
    )
  }
  if (ncol(x) == 0) matrix(0, nrow(x), 0) else do.call(cbind, unname(as.list(x)))
}

#' @rdname tnr_tensor
#' @export
tnr_zeros <- function(shape, dtype = "float32", device = "auto") filled(0, shape, dtype, device)

#' @rdname tnr_tensor
#' @export
tnr_ones <- function(shape, dtype = "float32", device = "auto") filled(1, shape, dtype, device)

filled <- function(number, shape, dtype, device) {
  shape <- check_extents(shape)
  one <- reshape_value(tnr_tensor(number, dtype, device), rep(1, length(shape)))
  apply_op("broadcast", one, attrs = list(shape = shape))
}

#' @rdname tnr_tensor
#' @export
tnr_dtype <- function(x) value_info(x)$dtype

#' @rdname tnr_tensor
#' @export
tnr_device <- function(x) value_info(x)$device

value_info <- function(x) {
  if (!is_value(x)) stop_argument("x", "a tensor", x, fix = "Make one with tnr_tensor().")
  engine_info(x)
}

#' Random tensors
#'
#' Uniform and normal numbers, made on the device. Each call takes a key from R's generator, so
#' [set.seed()] reproduces them, whatever the number of threads.
#'
#' @inheritParams tnr_tensor
#' @param min,max The ends of the uniform distribution.
#' @param mean,sd The mean and standard deviation of the normal distribution.
#' @param dtype `"float32"` or `"float64"`.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`; see [tnr_devices()].
#' @return A tensor.
#' @examples
#' set.seed(1)
#' tnr_runif(c(2, 3))
#' mean(tnr_rnorm(10000, mean = 5))
#' @export
tnr_runif <- function(shape, min = 0, max = 1, dtype = "float32", device = "auto") {
  min <- check_number(min, "min")
  max <- check_number(max, "max", least = min)
  random_tensor(shape, FALSE, min, max - min, dtype, device)
}

#' @rdname tnr_runif
#' @export
tnr_rnorm <- function(shape, mean = 0, sd = 1, dtype = "float32", device = "auto") {
  mean <- check_number(mean, "mean")
  sd <- check_number(sd, "sd", least = 0)
  random_tensor(shape, TRUE, mean, sd, dtype, device)
}

random_tensor <- function(shape, normal, shift, scale, dtype, device) {
  dtype <- check_choice(dtype, "dtype", float_dtypes)
  attrs <- list(shape = check_extents(shape), dtype = dtype, normal = normal)
  x <- apply_op("random", random_key(resolve_device(device)), attrs = attrs)
  if (scale != 1) x <- x * scale
  if (shift != 0) x <- x + shift
  x
}

# A whole number below 2^52, from two draws, since some of R's generators give only 30 bits.
random_seed <- function() sum(floor(stats::runif(2) * 2^26) * c(2^26, 1))

# While a function is traced, its keys are placeholders, which each replay fills afresh.
random_key <- function(device) {
  if (is.null(tracing$keys)) {
    return(engine_tensor(c(random_seed(), 0), "int64", device))
  }
  key <- engine_placeholder(engine_tensor(c(0, 0), "int64", device))
  tracing$keys <- c(tracing$keys, list(key))
  key
}
