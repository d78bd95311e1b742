test_that("each operator gives R's result, with a tensor on either side or both", {
  a <- matrix(c(-3.5, -1, 0, 2, 2.5, 7), 2)
  b <- matrix(c(2, -3, 1, 2, -2, 3), 2)
  for (name in unlist(lapply(c("Arith", "Compare", "Logic"), methods::getGroupMembers))) {
    op <- match.fun(name)
    expect_holds(op(tensor64(a), tensor64(b)), op(a, b), label = name)
    expect_holds(op(tensor64(a), b), op(a, b), label = name)
    expect_holds(op(a, tensor64(b)), op(a, b), label = name)
    expect_holds(op(tensor64(a), 2), op(a, 2), label = name)
  }
  expect_as_r(-x + +x * !x, x = a)
  expect_as_r(x^2, x = 100000L, tolerance = 1e-7)
  expect_as_r(x %/% 2L + x %% -3L + x / 2L, x = -3:3)
  expect_as_r(x + x - x * x, x = c(TRUE, FALSE))
})

test_that("axes of length 1 broadcast, and a vector recycles down the first axis alone", {
  m <- matrix(1:6 / 2, 2)
  expect_as_r(x * y, x = m, y = c(10, 100))
  expect_holds(tensor64(m) + matrix(1:3, 1), sweep(m, 2, 1:3, "+"))
  expect_holds(tensor64(matrix(1:2)) * matrix(1:3, 1), outer(1:2, 1:3))
  expect_error(tensor64(m) + 1:3, class = "tnr_error_shape")
  expect_error(tensor64(m) + t(m), class = "tnr_error_shape")
  expect_error(tensor64(m) + "a", class = "tnr_error_argument")
})

test_that("an R operand takes a float tensor's type, and two tensors take the wider", {
  expect_identical(tnr_dtype(tnr_tensor(1) + pi), "float32")
  expect_identical(as.array(tensor64(0) + pi), pi)
  expect_identical(tnr_dtype(tnr_tensor(1) + tensor64(1)), "float64")
  expect_identical(tnr_dtype(tnr_tensor(1L) + 1L), "int32")
  expect_holds(tnr_tensor(1L) + 0.5, 1.5)
})

test_that("every function of the Math group gives R's result", {
  x <- matrix(c(-2.5, -0.75, -0.5, 0.15, 0.5, 0.9, 1, 1.5, 3, 12.345), 2)
  for (name in c(methods::getGroupMembers("Math"), "round", "signif")) {
    f <- match.fun(name)
    expect_holds(f(tensor64(x)), suppressWarnings(f(x)), 1e-10, label = name)
    expect_holds(f(tnr_tensor(2:4)), suppressWarnings(f(2:4)), 1e-5, label = name)
  }
})

test_that("logarithms take a base, and are whole at its powers", {
  expect_as_r(log(x, 3), x = c(0, 0.5, 9, Inf))
  expect_as_r(log(x, base = y), x = c(2, 9), y = c(8, 3))
  expect_as_r(log10(x), x = c(0, Inf, -1))
  expect_identical(as.array(log10(tensor64(10^(0:15)))), as.double(0:15))
  expect_identical(as.array(log2(tnr_tensor(2^(-40:40)))), as.double(-40:40))
  expect_holds(tnr_grad(log10)(1000), 1 / (1000 * log(10)))
  expect_identical(as.array(abs(sinpi(tensor64(1:3)))), c(0, 0, 0))
})

test_that("round() and signif() take digits as R does", {
  withr::local_seed(1)
  x <- c(0.15, 0.25, 0.35, 1250, -2.675, 0, Inf, NaN, 1e300, stats::rnorm(50) * 10^(-24:25 %/% 5))
  for (digits in -2:4) {
    expect_identical(as.array(round(tensor64(x), digits)), round(x, digits))
    expect_equal(as.array(signif(tensor64(x), digits)) / signif(x, digits), x / x)
  }
  expect_identical(as.array(round(tnr_tensor(c(1234L, 55L)), -1)), c(1230L, 60L))
  expect_error(round(tensor64(x), NA), class = "tnr_error_argument")
})

test_that("the Summary group takes several arguments and na.rm", {
  m <- matrix(c(1.5, -2, 3, 4), 2)
  for (f in c(sum, prod, min, max, range)) {
    expect_as_r(f(x), x = m)
    expect_as_r(f(x, 7, y, NULL), x = m, y = -3:-1)
    expect_as_r(f(x), x = c(m, NaN))
    expect_as_r(f(x, na.rm = TRUE), x = c(m, NaN))
    expect_as_r(f(x, na.rm = TRUE), x = c(TRUE, FALSE, TRUE))
  }
  for (f in c(any, all)) {
    for (limit in c(-5, 0, 5)) expect_as_r(f(x > limit), x = m)
    expect_as_r(f(x, FALSE), x = TRUE)
    expect_as_r(f(x, na.rm = TRUE), x = c(0, NaN))
    expect_as_r(f(x, na.rm = TRUE), x = c(2, NaN))
  }
  expect_as_r(range(x, finite = TRUE), x = c(-Inf, 1, NaN, 2))
  expect_as_r(prod(x), x = 1:50)
  expect_holds(sum(tnr_tensor(rep(.Machine$integer.max, 2))), 2^32 - 2)
})

test_that("summaries of nothing are R's", {
  for (f in c(sum, prod, any, all, mean)) expect_as_r(f(x), x = matrix(0, 0, 3))
  expect_warning(expect_as_r(min(x), x = numeric()), class = "tnr_warning_empty")
  expect_warning(expect_as_r(max(x), x = integer()), class = "tnr_warning_empty")
})

test_that("mean() trims and skips as R does", {
  x <- c(100, 1:9, -50)
  expect_as_r(mean(x), x = 1:4)
  expect_as_r(mean(x, na.rm = TRUE), x = c(x, NaN))
  expect_as_r(mean(x, trim = 0.2), x = c(x, NaN))
  for (trim in c(0.1, 0.3, 0.5)) expect_as_r(mean(x, trim, TRUE), x = c(x, 4, NaN))
})

test_that("missing and infinite numbers are found", {
  for (f in c(is.na, is.nan, is.finite, is.infinite)) {
    expect_as_r(f(x), x = matrix(c(1, NaN, Inf, -Inf), 2))
    expect_as_r(f(x), x = 1:2)
  }
  expect_true(anyNA(tnr_tensor(c(1, NA))))
  expect_false(anyNA(tnr_tensor(c(1, Inf))))
})

test_that("%*% follows R for matrices and vectors, and leaves R's own alone", {
  m <- matrix(1:6 / 4, 2)
  expect_as_r(x %*% t(x), x = m)
  expect_as_r(x %*% t(m), x = m)
  expect_as_r(t(m) %*% x, x = m)
  expect_as_r(x %*% y, x = m, y = c(1, 2, 3))
  expect_as_r(y %*% x, x = m, y = c(1, 2))
  expect_as_r(y %*% y, y = 1:3)
  expect_as_r(y %*% t(y), y = c(1, 2))
  expect_as_r(x %*% t(x), x = matrix(0, 2, 0))
  expect_identical(m %*% t(m), tcrossprod(m))
  expect_error(tensor64(m) %*% m, class = "tnr_error_shape")
})

test_that("solve() and chol() follow R, and take batches", {
  m <- matrix(c(4, 1, 0.5, 1, 3, 0.2, 0.5, 0.2, 2), 3)
  expect_as_r(solve(a), a = m)
  expect_as_r(solve(a, b), a = m, b = c(1, 2, 3))
  expect_as_r(solve(a, m[, 1:2]), a = m)
  expect_as_r(chol(a), a = m)
  batch <- tensor64(aperm(array(c(m, 2 * m), c(3, 3, 2)), c(3, 1, 2)))
  expect_holds(solve(batch)[2, , ], solve(2 * m))
  expect_holds(solve(batch, rbind(1:3, 4:6))[2, ], solve(2 * m, 4:6))
  expect_error(solve(tensor64(matrix(1, 2, 2))), class = "tnr_error_data")
  expect_error(chol(tensor64(-m)), class = "tnr_error_data")
  expect_error(chol(tensor64(m), pivot = TRUE), class = "tnr_error_argument")
  expect_error(solve(tensor64(m[, 1:2])), class = "tnr_error_shape")
})

test_that("solve() and chol() follow R across several blocks, and find singular matrices", {
  withr::local_seed(1)
  for (size in c(1, 9, 129, 600)) {
    a <- normal_array(size, size)
    expect_as_r(solve(a, b), a = a, b = normal_array(size), tolerance = 1e-8)
    expect_as_r(solve(a), a = a, tolerance = 1e-8)
    expect_as_r(chol(a), a = crossprod(a) + diag(size), tolerance = 1e-10)
  }
  hilbert <- function(size) 1 / (outer(1:size, 1:size, "+") - 1)
  expect_as_r(solve(a), a = hilbert(10), tolerance = 1e-2)
  expect_error(solve(tensor64(hilbert(13))), class = "tnr_error_data")
  expect_error(solve(tensor64(cbind(a[, -1], a[, 2] - a[, 300]))), class = "tnr_error_data")
  expect_error(chol(tensor64(diag(c(rep(1, 200), -1)))), class = "tnr_error_data")
})
