# A compiled `f`, and a function that says how often `f` has run.
counting <- function(f) {
  runs <- 0
  compiled <- tnr_compile(function(...) {
    runs <<- runs + 1
    f(...)
  })
  list(call = compiled, runs = function() runs)
}

test_that("a function is traced once for each type and shape", {
  f <- function(a, b) tanh(a %*% b) + 1
  fast <- counting(f)
  m <- matrix(1:4 / 5, 2)
  first <- fast$call(tensor64(m), m)
  expect_holds(fast$call(tensor64(-m), 2 * m), f(-m, 2 * m))
  expect_holds(first, f(m, m))
  expect_identical(fast$runs(), 1)
  expect_holds(fast$call(tensor64(m), 1:2), f(m, 1:2))
  expect_identical(tnr_dtype(fast$call(tnr_tensor(m), m)), "float32")
  expect_identical(fast$runs(), 3)
})

test_that("other arguments are constants, and part of the signature", {
  fast <- counting(function(x, how, times = 1) {
    for (i in seq_len(times)) x <- match.fun(how)(x)
    x
  })
  expect_holds(fast$call(1, "exp"), exp(1))
  expect_holds(fast$call(2, "exp"), exp(2))
  expect_holds(fast$call(2, "sin"), sin(2))
  expect_holds(fast$call(2, "sin", times = I(2)), sin(sin(2)))
  expect_identical(fast$runs(), 3)
})

test_that("nested lists go in and out", {
  fast <- tnr_compile(function(p) {
    list(sum = p$a + p$more$b, rest = list(p$a, p$a, "label", NULL, tensor64(7)))
  })
  for (a in c(1, 5)) {
    result <- fast(list(a = a, more = list(b = 2, none = NULL)))
    expect_identical(
      rapply(result, as.array, "tnr_tensor", how = "replace"),
      list(sum = a + 2, rest = list(a, a, "label", NULL, 7))
    )
  }
  expect_holds(fast(list(more = list(b = 2, none = NULL), a = 10))$rest[[1]], 10)
  expect_null(tnr_compile(function() NULL)())
})

test_that("only the plans used last are kept", {
  fast <- counting(sum)
  for (size in c(seq_len(plans_kept), 1, plans_kept + 1, 1)) fast$call(numeric(size))
  expect_identical(fast$runs(), plans_kept + 1)
  expect_holds(fast$call(c(1, 2)), 3)
  expect_identical(fast$runs(), plans_kept + 2)
})

test_that("random numbers are fresh in each call, and are those of the plain function", {
  f <- function(x) x + tnr_rnorm(3) * tnr_runif(3)
  draws <- function(f) withr::with_seed(1, replicate(3, as.array(f(tnr_zeros(3)))))
  fast <- counting(f)
  expect_equal(draws(fast$call), draws(f), tolerance = 1e-6)
  expect_identical(fast$runs(), 1)
  expect_identical(anyDuplicated(c(draws(f))), 0L)
  expect_equal(draws(tnr_compile(function(x) fast$call(tnr_zeros(3)))), draws(f), tolerance = 1e-6)
  from_r <- function(x) x + stats::rnorm(3)
  expect_identical(draws(tnr_compile(from_r)), draws(from_r))
})

test_that("compilation and gradients combine in either order", {
  f <- function(x) sum(sin(x)^2)
  for (gradient in c(tnr_compile(tnr_grad(f)), tnr_grad(tnr_compile(f)))) {
    for (x in list(c(1, 2), c(3, 4))) expect_holds(gradient(x), sin(2 * x))
  }
  outer <- function(w) tnr_compile(function(x) sum(x * w))(c(1, 2))
  expect_holds(tnr_grad(outer)(5), 3)
})

test_that("a compiled function takes symbols", {
  m <- matrix(1:6, 3)
  expect_holds(through_symbol(tnr_compile(function(x) x^2), m), m^2)
})

test_that("an error while tracing leaves nothing behind", {
  expect_error(tnr_compile(function(x) stop("oops"))(1), "oops")
  expect_true(engine_info(tnr_runif(1))$has_data)
})

test_that("a compiled function survives being saved", {
  fast <- tnr_compile(function(x) list(2 * x))
  fast(1)
  expect_holds(unserialize(serialize(fast, NULL))(4)[[1]], 8)
})
