# Each formula is evaluated by R on plain arrays, then on tensors, eagerly and compiled.
expect_exact <- function(formulas, ...) {
  arrays <- list(...)
  tensors <- lapply(arrays, tnr_tensor, device = test_device())
  for (code in formulas) {
    f <- as.function(c(lapply(arrays, function(x) NULL), code))
    expected <- do.call(f, arrays)
    expect_holds(do.call(f, tensors), expected, 1e-14, deparse1(code))
    expect_holds(do.call(tnr_compile(f), tensors), expected, 1e-14, deparse1(code))
  }
}

test_that("integers that float32 would round stay exact wherever R's do", {
  withr::local_seed(1)
  formulas <- expression(
    k %% 10, k %/% 7, k + 1, 3 * k, k - 0.5, k / 3, k / j, k / 2L, k^1, j^2, sqrt(abs(k)),
    floor(k), ceiling(k), trunc(k), round(k), round(k, -1), signif(k, 8), log10(abs(k)),
    replace(k, 2, 0), replace(k, k > 0, 0.5), replace(k, 1:2, h[1:2]), replace(h, 1:2, k[1:2]),
    c(k, 0), c(k, h), c(h, 0.1, k), cbind(k, 1, deparse.level = 0), rbind(h + 0, k + 0L),
    sum(k), sum(k, 0.5), mean(k), mean(k, na.rm = TRUE), mean(k, trim = 0.2), prod(k[1:2]),
    cumsum(j), cumprod(j[1:3]), max(k, 0.5), range(k, h), diff(k) + 0.5, k + h, k * h,
    k == k + 1, k + 1L > k + h * 0, k[1] / k[2], k %*% (j %% 3L), t(k) %*% rep(1, 6),
    (k > 0) * 123456789
  )
  for (trial in 1:2) {
    k <- sample(2^24:2^29, 6) * sample(c(-1L, 1L), 6, TRUE)
    expect_exact(formulas, k = k, j = sample(2^24:2^26, 6), h = sample(40, 6) / 4)
  }
})

test_that("tnr's own functions keep integers exact too", {
  m <- matrix(c(123456789L, -987654321L, 16777217L, 5L), 2)
  k <- tnr_tensor(m, device = test_device())
  expect_holds(tnr_where(k > 0, k, 0), ifelse(m > 0, m, 0), 0)
  expect_holds(tnr_where(k > 0, 123456789, 0), ifelse(m > 0, 123456789, 0), 0)
  expect_holds(tnr_where(k > 0, 123456789L, 0.5), ifelse(m > 0, 123456789, 0.5), 0)
  expect_holds(tnr_pmax(k, 0), pmax(m, 0), 0)
  expect_holds(tnr_relu(k), pmax(m, 0), 0)
  expect_holds(tnr_mean(k, 2), rowMeans(m), 0)
  expect_holds(tnr_scatter(k, c(2, 2), 0), cbind(m[, 1], 0), 0)
})

test_that("float32 stays float32 beside R's integers, masks and counts", {
  x <- tnr_tensor(c(1, NA, 3))
  y <- tnr_tensor(c(1, 2, 3))
  results <- list(y * 1:3, y * (y > 1), (y > 1) * 0.1, y / sum(y > 1), mean(x, na.rm = TRUE))
  for (result in results) expect_identical(tnr_dtype(result), "float32")
  expect_identical(tnr_dtype(tnr_tensor(input_symbol(2), "int32") / 2), "float32")
})

test_that("integer overflow is an error", {
  most <- tnr_tensor(rep(.Machine$integer.max, 2), device = test_device())
  for (code in expression(most + 1L, most * most, -2L - most, cumsum(most), most %/% 0L)) {
    expect_error(eval(code), class = "tnr_error_data")
  }
  expect_holds(most + 1, c(2^31, 2^31), 0)
  expect_error(tnr_tensor(2^31, "int32"), class = "tnr_error_data")
  expect_error(tnr_tensor(1e19, "int64"), class = "tnr_error_data")
})

test_that("a number beyond float32 widens the default type, and is refused if that is asked for", {
  expect_identical(as.array(tnr_tensor(c(1e40, NA, -Inf))), c(1e40, NaN, -Inf))
  expect_identical(tnr_dtype(tnr_tensor(c(3.4e38, Inf))), "float32")
  x <- tnr_tensor(c(1, 2), device = test_device())
  expect_holds(x * 1e40, c(1e40, 2e40))
  expect_holds(tnr_compile(function(x, y) x * y)(x, 1e40), c(1e40, 2e40))
  expect_holds(replace(x, 1, -1e300), c(-1e300, 2))
  expect_error(tnr_tensor(-1e40, "float32"), class = "tnr_error_data")
  expect_error(tnr_tensor(tensor64(c(NA, 1e40)), "float32"), class = "tnr_error_data")
  expect_holds(tnr_tensor(tensor64(c(NA, Inf)), "float32"), c(NA, Inf))
})
