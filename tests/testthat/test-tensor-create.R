test_that("R's types have default dtypes, and each dtype keeps its numbers", {
  expect_identical(tnr_dtype(tnr_tensor(1.5)), "float32")
  expect_identical(tnr_dtype(tnr_tensor(1L)), "int32")
  expect_identical(tnr_dtype(tnr_tensor(TRUE)), "bool")
  expect_identical(tnr_device(tnr_tensor(1, device = "auto")), "cpu")
  expect_identical(as.array(tnr_tensor(pi, "float64")), pi)
  expect_identical(as.array(tnr_tensor(2^24 + 1)), 2^24)
  expect_identical(as.array(tnr_tensor(2^52 + 1, "int64")), 2^52 + 1)
  expect_identical(as.array(tnr_tensor(array(1:24, 2:4))), array(1:24, 2:4))
  expect_identical(as.array(tnr_tensor(c(0, 2), "bool")), c(FALSE, TRUE))
})

test_that("a tensor keeps its type unless told, and converts with its gradient", {
  x <- tnr_tensor(c(1.9, -1.9), "float64")
  expect_identical(tnr_dtype(tnr_tensor(x)), "float64")
  expect_identical(as.array(tnr_tensor(x, "int32")), c(1L, -1L))
  expect_holds(tnr_grad(function(x) sum(3 * tnr_tensor(x, "float32")))(x), c(3, 3))
})

test_that("NA becomes NaN in floats and is an error in other types", {
  expect_identical(is.nan(as.array(tnr_tensor(c(1, NA)))), c(FALSE, TRUE))
  expect_identical(is.nan(as.array(tnr_tensor(c(1L, NA), "float64"))), c(FALSE, TRUE))
  expect_error(tnr_tensor(c(1L, NA)), class = "tnr_error")
  expect_error(tnr_tensor(NA), class = "tnr_error")
  expect_error(tnr_tensor(NaN, "int64"), class = "tnr_error")
})

test_that("names are dropped, and a numeric data frame is a matrix", {
  expect_identical(as.array(tnr_tensor(c(a = 1L))), 1L)
  expect_holds(tensor64(iris[1:4]), as.matrix(iris[1:4]))
  expect_identical(dim(tnr_tensor(iris[0, 1:4])), c(0L, 4L))
  expect_identical(dim(tnr_tensor(iris[0])), c(150L, 0L))
  x <- tnr_tensor(diag(2))
  dimnames(x) <- list(1:2, 1:2)
  expect_identical(as.array(x), diag(2))
})

test_that("zeros and ones have the shape and type asked for", {
  expect_identical(as.array(tnr_zeros(c(2, 0, 3))), array(0, c(2, 0, 3)))
  expect_identical(as.array(tnr_ones(3, "int32")), rep(1L, 3))
  x <- tnr_zeros(c(2, 2))
  x[1, 2] <- 5
  expect_holds(x, matrix(c(0, 0, 5, 0), 2))
})

test_that("random tensors follow their distributions", {
  withr::local_seed(1)
  uniform <- as.array(tnr_runif(20000, 2, 5, "float64"))
  normal <- as.array(tnr_rnorm(20000, 3, 0.5, "float64"))
  expect_gt(stats::ks.test(uniform, "punif", 2, 5)$p.value, 0.001)
  expect_gt(stats::ks.test(normal, "pnorm", 3, 0.5)$p.value, 0.001)
})

test_that("set.seed() reproduces random tensors, whatever the thread count", {
  draw <- function(threads) {
    previous <- tnr_threads(threads)
    on.exit(tnr_threads(previous))
    withr::with_seed(1, list(as.array(tnr_rnorm(c(500, 300))), as.array(tnr_rnorm(c(500, 300)))))
  }
  first <- draw(1)
  expect_identical(draw(2), first)
  expect_false(any(first[[1]][1:100] == first[[2]][1:100]))
})

test_that("what cannot be a tensor is refused", {
  refused <- list(factor("a"), "1", list(1), 1i, NULL, Sys.Date(), iris, as.raw(1), sum)
  for (x in refused) expect_error(tnr_tensor(x), class = "tnr_error_argument")
  expect_error_snapshot({
    tnr_tensor(factor("a"))
    tnr_tensor(iris)
    tnr_tensor(1, dtype = "double")
    tnr_tensor(1, device = "gpu")
    tnr_zeros(c(2, -1))
    tnr_runif(2, min = 3, max = 1)
    tnr_rnorm(2, dtype = "int32")
    tnr_dtype(1)
  })
})
