m <- matrix(c(1.5, 0, -2, 4), 2)

test_that("conversions give what they give for the R array", {
  conversions <- c(
    as.array, as.matrix, as.vector, as.double, as.integer, as.logical, as.list, as.data.frame,
    as.character, format
  )
  for (convert in conversions) expect_identical(convert(tnr_tensor(m)), convert(m))
  expect_identical(as.vector(tnr_tensor(m), "list"), as.vector(m, "list"))
  expect_identical(as.matrix(tnr_tensor(1:2)), matrix(1:2))
  expect_identical(data.frame(a = tnr_tensor(1:2)), data.frame(a = 1:2))
})

test_that("base R reads a tensor as the array it holds", {
  x <- tensor64(m)
  functions <- c(rowSums, det, isSymmetric, unique, duplicated, summary, stats::quantile)
  for (f in functions) expect_identical(f(x), f(m))
  expect_identical(apply(x, 2, max), apply(m, 2, max))
  expect_identical(stats::sd(x), stats::sd(m))
  expect_identical(as.numeric(stats::median(x)), stats::median(m))
  expect_identical(which(x > 0), which(m > 0))
  expect_identical(order(x), order(m))
  expect_holds(drop(x[1, , drop = FALSE]) + 0, m[1, ])
})

test_that("a tracked tensor converts in the user's code, but not inside base or stats", {
  for (convert in c(as.array, as.matrix, as.vector, as.double, as.integer, as.logical, as.list)) {
    seen <- NULL
    tnr_grad(function(w) {
      seen <<- convert(w)
      sum(w)
    })(m)
    expect_identical(seen, convert(m))
  }
  for (f in c(stats::sd, stats::var, stats::quantile, rowSums, det, function(w) outer(w, w))) {
    expect_error(tnr_grad(function(w) sum(w) + sum(f(w)))(m), class = "tnr_error")
  }
  frozen <- function(w) sum(w) * stats::sd(tnr_stop_gradient(w))
  expect_holds(tnr_grad(frozen)(m), matrix(stats::sd(m), 2, 2))
})

test_that("reading what has no numbers, or would lose a gradient, is explained", {
  expect_snapshot(error = TRUE, {
    tnr_grad(function(w) sum(w) / sd(w))(m)
    tnr_compile(function(x) if (as.logical(sum(x) > 0)) x else -x)(m)
    as.array(input_symbol(2))
  })
})

test_that("all.equal() allows for the type's precision", {
  expect_true(all.equal(tnr_tensor(pi), pi))
  expect_true(all.equal(tensor64(pi), tnr_tensor(pi)))
  expect_match(all.equal(tensor64(pi), pi + 1e-6), "difference")
  expect_match(all.equal(tnr_tensor(m), m + 0.01), "difference")
  expect_false(isTRUE(all.equal(tnr_tensor(m), c(m))))
})

test_that("tensors print their shape, type and numbers", {
  expect_snapshot({
    tnr_tensor(m)
    sum(tnr_tensor(1:3))
    tnr_zeros(c(0, 2), "bool")
    print(tnr_tensor(1:100), most = 5)
    print(tnr_tensor(array(1:1000, c(10, 10, 10))), most = 12)
    str(list(a = tnr_tensor(matrix(1:12 / 7, 3)), b = tnr_tensor(TRUE)))
    invisible(tnr_compile(function(x) str(print(x)))(m))
  })
})

test_that("printing reads only what it shows", {
  huge <- tnr_ones(c(1e6, 1e6))
  expect_output(methods::show(huge), "1000000 x 1000000.*Showing the first 10 x 6")
  expect_output(str(huge), "1 1 1 1 1 ...", fixed = TRUE)
})
