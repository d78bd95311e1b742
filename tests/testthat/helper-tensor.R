# TNR_TEST_DEVICE reruns the tests that use these helpers on another device.
test_device <- function() Sys.getenv("TNR_TEST_DEVICE", "cpu")

tensor64 <- function(x) tnr_tensor(x, "float64", test_device())

# An R array of the given extents; one extent gives a plain vector.
shaped <- function(numbers, shape) if (length(shape) > 1) array(numbers, shape) else c(numbers)

normal_array <- function(...) shaped(stats::rnorm(prod(...)), c(...))

uniform_array <- function(shape, from, to) shaped(stats::runif(prod(shape), from, to), shape)

# Checks that `object` is a tensor with the shape and the numbers of the R array `expected`.
expect_holds <- function(object, expected, tolerance = 1e-12, label = NULL) {
  if (is.null(label)) label <- deparse1(substitute(object))
  if (!inherits(object, "tnr_tensor")) {
    return(testthat::fail(paste(label, "is not a tensor.")))
  }
  plain <- function(x) shaped(replace(as.double(x), is.na(x), NaN), dim(x))
  verdict <- all.equal(plain(expected), plain(as.array(object)), tolerance = tolerance)
  testthat::expect(isTRUE(verdict), paste0(label, " differs from R: ", toString(verdict)))
}

# Evaluates `code` with the R arrays in `...`, then with tensors of them, and compares.
expect_as_r <- function(code, ..., tolerance = 1e-12) {
  code <- substitute(code)
  tensors <- lapply(list(...), function(x) {
    tnr_tensor(x, if (is.double(x)) "float64", test_device())
  })
  expected <- suppressWarnings(eval(code, list(...), parent.frame()))
  expect_holds(eval(code, tensors, parent.frame()), expected, tolerance, deparse1(code))
}

# The gradient of the R function `f` at the R array `x`, by central differences.
finite_gradient <- function(f, x, step = 1e-5) {
  x[] <- vapply(seq_along(x), function(i) {
    (f(replace(x, i, x[i] + step)) - f(replace(x, i, x[i] - step))) / (2 * step)
  }, 0)
  x
}

input_symbol <- function(...) engine_apply("input", list(), list(shape = c(numeric(), ...)))

# Runs `f` on a symbol, and then the graph that it builds on the observations `x`.
through_symbol <- function(f, x) {
  input <- engine_apply("input", list(), list(shape = shape_of(x)[-1], dtype = "float64"))
  model <- list(outputs = list(f(input)), inputs = list(input), weights = list(), values = list())
  data <- engine_observations(x, dtype = "float64")
  engine_predict(engine_predictor(model, test_device()), list(data), 2)[[1]]
}
