with_holes <- function(size) replace(round(stats::rnorm(size), 1), sample(size, size / 3), NA)

numbers <- function(x) {
  x <- as.double(x)
  replace(x, is.na(x), NA)
}

# R has ifelse() where tensors have tnr_where().
as_function <- function(code, where) {
  home <- list2env(list(where = where), parent = baseenv())
  as.function(c(list(x = NULL, y = NULL), code), home)
}

answered <- expression(
  where(x > 0, x, y), where(x, 1, 2), where(x > 0 & y > 0, 1, 0), where(!(x > y), 1, 0),
  where(x > 0 | y > 0, 1, 0), where(where(x > 0, is.na(y), TRUE), 1, 0), !is.na(x) & x > 0,
  is.na(x) | x < 0, is.na(x > y), (x > 0) * y, x * (y <= 0), where((x > 0) == (y > 0), 1, 0),
  sum(x > y, na.rm = TRUE), mean(x >= 0, na.rm = TRUE),
  any(x > 9, na.rm = TRUE), all(x < 9, na.rm = TRUE), min(x != 9, na.rm = TRUE),
  replace(x, x < 0, 0), replace(y, x == y, 5), max(x), range(x, y, na.rm = TRUE), cummax(x),
  cummin(y), cumsum(x), sort(x, na.last = TRUE), round(x / 3, 2), log10(abs(x)), x^0, x %% 2
)
answered_when_eager <- expression(
  x > 0, x == y, x != x, 0 <= y, !x, x & y, x | y, x > 0 & y > 0, x > 0 | NA, is.na(x) & NA,
  xor(x > 0, y > 0), x > NA, any(x > 9), any(x > -9), all(x < 9), sum(x > 0), mean(x > 0),
  where(x > 0, 1L, 2L), sort(x), sort(x, decreasing = TRUE)
)
answered_by_base <- expression(
  ifelse(x > 0, 1, 0), which(x > 0), which.max(x), order(x), pmin(x, y), pmax(x, 0),
  pmin(x, y, na.rm = TRUE), as.integer(x), as.logical(x), x[which(y > 0)]
)

test_that("missing values give R's answer, and once compiled that or an error", {
  withr::local_seed(1)
  # Long vectors are searched for NaN in another way.
  for (size in c(9, 1500)) {
    x <- with_holes(size)
    y <- with_holes(size)
    outcome <- function(f) numbers(f(tensor64(x), tensor64(y)))
    for (code in c(answered, answered_when_eager, answered_by_base)) {
      expected <- numbers(suppressWarnings(as_function(code, ifelse)(x, y)))
      f <- as_function(code, tnr_where)
      expect_equal(outcome(f), expected, label = deparse1(code))
      if (list(code) %in% as.list(answered_by_base)) next
      compiled <- tryCatch(outcome(tnr_compile(f)), tnr_error_data = function(e) NULL)
      if (!is.null(compiled) || list(code) %in% as.list(answered)) {
        expect_equal(compiled, expected, label = paste("compiled", deparse1(code)))
      }
    }
  }
})

test_that("a comparison is a tensor unless it has an NA", {
  m <- matrix(c(1, NA, 3, 4), 2)
  expect_identical(tensor64(m) > 2, m > 2)
  expect_holds(!is.na(tensor64(m)) & tensor64(m) > 2, !is.na(m) & m > 2)
  expect_identical(tnr_tensor(1:2) == c(1L, NA), c(TRUE, NA))
  expect_holds(tnr_compile(function(x) x > 2 & x < 4)(tensor64(1:4)), 1:4 == 3)
  expect_holds(tnr_where(c(0.5, 0, NA), tensor64(1), 2), c(1, 2, NA))
})

test_that("what cannot hold a missing value, or be indexed by one, refuses it", {
  x <- tensor64(c(1, NA, 3))
  refused <- expression(
    x[x > 2], x[c(1, NA)], x[x], replace(x, x > 0, 1:2), tnr_tensor(x, "int32"),
    tnr_tensor(x, "bool"), tnr_tensor(x > 2), replace(tnr_tensor(1:2), 1, NA),
    tnr_gather(x, x), tnr_compile(function(x) x[x])(x)
  )
  for (code in refused) expect_error(eval(code), class = "tnr_error", label = deparse1(code))
})

test_that("tnr_which_max() passes over missing values, and refuses a line of them", {
  m <- rbind(c(NA, 1, 5), c(2, NA, 0))
  for (f in c(tnr_which_max, tnr_compile(tnr_which_max))) {
    expect_holds(f(tensor64(m)), apply(m, 1, which.max))
    expect_error(f(tensor64(rbind(m, NA))), class = "tnr_error_data")
  }
})

test_that("missing values that a loss leaves out add nothing to its gradient", {
  withr::local_seed(2)
  x <- replace(normal_array(9, 3), c(2, 13), NA)
  y <- with_holes(9)
  zeros <- c(0, 1, 2)
  losses <- expression(
    mean((w * 1:3 - c(1, NA, 3))^2, na.rm = TRUE), mean((c(x %*% w) - y)^2, na.rm = TRUE),
    sum(exp(w[1] * y) / (2 + sin(y * w[2])), na.rm = TRUE), max(tanh(x %*% w), na.rm = TRUE),
    sum(where(is.na(y), 0, abs(w[3] - y)^1.5)), sum(((w[1] * y)^2)[!is.na(y)]),
    prod(w * c(2, NA, 3), na.rm = TRUE), sum(cumprod(w * c(2, 3, NA)), na.rm = TRUE),
    sum(w^2 * zeros / zeros, na.rm = TRUE), sum(where(y > 0, w[1] * y, w[2]^2), na.rm = TRUE)
  )
  w <- c(0.7, -0.4, 1.3)
  for (code in losses) {
    loss <- function(w, x, where = tnr_where) eval(code)
    expected <- finite_gradient(function(w) loss(w, x, ifelse), w)
    for (f in c(tnr_grad(loss), tnr_compile(tnr_grad(loss)))) {
      expect_holds(f(tensor64(w), tensor64(x)), expected, 1e-7, deparse1(code))
    }
  }
  by_rows <- function(w) sum(tnr_max(x * t(w), 2), na.rm = TRUE)
  in_r <- function(w) sum(apply(t(x) * w, 2, max), na.rm = TRUE)
  expect_holds(tnr_grad(by_rows)(tensor64(w)), finite_gradient(in_r, w), 1e-7)
})

test_that("a compiled gradient skips what a mask or index among its arguments leaves out", {
  y <- c(1, NA, 3)
  losses <- c(
    function(w, y, keep) sum(tnr_where(keep, (w * y)^2, 0)),
    function(w, y, keep) sum(((w * y)^2)[-2])
  )
  for (loss in losses) {
    step <- tnr_compile(function(w, y, keep) w - tnr_grad(loss)(w, y, keep))
    for (keep in list(!is.na(y), tnr_tensor(!is.na(y)))) {
      expect_holds(step(2, 1:3 + 0, keep), 2 - 40)
      expect_holds(step(2, y, keep), 2 - 40)
      expect_holds(step(2, c(NA, 2, 3), keep), NaN)
    }
  }
  noisy <- tnr_grad(function(w, y) sum((w * y * tnr_runif(3))[-2]))
  expected <- withr::with_seed(1, as.numeric(noisy(2, tensor64(y))))
  expect_holds(withr::with_seed(1, tnr_compile(noisy)(2, y)), expected)
})

test_that("skipping holds for second derivatives, and hides no NaN that counts", {
  loss <- function(w) sum((w * 1:3 - c(1, NA, 3))^2, na.rm = TRUE)
  expect_holds(tnr_grad(tnr_grad(loss))(1), 20)
  partly <- function(w) sum(w[1] * c(1, NA), na.rm = TRUE) + sum(w[2] * c(1, NA))
  for (f in c(tnr_grad(partly), tnr_compile(tnr_grad(partly)))) expect_holds(f(c(1, 1))[2], NaN)
})

test_that("networks and MXNet's arrays keep IEEE comparisons", {
  x <- matrix(c(1, NaN, 3, 0), 2)
  expect_holds(through_symbol(function(x) tnr_where(x > 2, 1, 0), x), matrix(c(0, 0, 1, 0), 2))
  expect_equal(as.array(mx.nd.array(x) > 2), matrix(c(0, 0, 1, 0), 2))
  expect_error(with_ieee(stop("on the way")), "on the way")
  expect_identical(tnr_tensor(NaN) > 2, NA)
})
