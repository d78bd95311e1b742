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
