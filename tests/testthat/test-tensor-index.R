random_index <- function(extent, kinds = 7) {
  some <- function(count) sample.int(max(extent, 1), if (extent > 0) count else 0, replace = TRUE)
  switch(sample.int(kinds, 1),
    some(sample(0:4, 1)),
    -some(sample(1:2, 1)),
    sample(c(TRUE, FALSE), if (extent > 0) some(1) else 0, replace = TRUE),
    c(0, some(2) + 0.5),
    rev(seq_len(extent))[seq_len(extent) %% 2 == 1],
    some(1),
    substitute() # an empty argument
  )
}

random_subscripts <- function(x) {
  shape <- if (is.array(x)) dim(x) else length(x)
  form <- sample(c("axes", "elements", "cells"), 1, prob = c(0.7, 0.2, 0.1))
  if (form == "cells" && is.array(x) && length(x) > 0) {
    return(list(sapply(shape, function(extent) sample(0:extent, 4, replace = TRUE))))
  }
  if (form == "axes") lapply(shape, random_index) else list(random_index(length(x), kinds = 6))
}

random_array <- function() {
  shape <- sample(0:4, sample(4, 1), replace = TRUE, prob = c(1, 3, 4, 4, 4))
  shaped(as.double(seq_len(prod(shape))), shape)
}

some_as_tensors <- function(subscripts) {
  for (i in which(vapply(subscripts, is.atomic, NA) & stats::runif(length(subscripts)) < 0.3)) {
    subscripts[[i]] <- tnr_tensor(subscripts[[i]], device = test_device())
  }
  subscripts
}

test_that("indexing agrees with R arrays", {
  withr::local_seed(1)
  for (case in 1:400) {
    x <- random_array()
    subscripts <- random_subscripts(x)
    drop <- list(drop = case %% 3 > 0)
    expect_holds(
      do.call(`[`, c(list(tensor64(x)), some_as_tensors(subscripts), drop)),
      do.call(`[`, c(list(x), subscripts, drop)),
      label = paste(describe_shape(shape_of(x)), deparse1(subscripts))
    )
  }
})

test_that("assignment agrees with R arrays", {
  withr::local_seed(2)
  for (case in 1:400) {
    x <- random_array()
    subscripts <- random_subscripts(x)
    count <- max(length(do.call(`[`, c(list(x), subscripts))), 1)
    sizes <- which(count %% seq_len(count) == 0)
    value <- -stats::runif(sizes[sample.int(length(sizes), 1)])
    expect_holds(
      do.call(`[<-`, c(list(tensor64(x)), some_as_tensors(c(subscripts, list(value = value))))),
      do.call(`[<-`, c(list(x), subscripts, list(value = value))),
      tolerance = 1e-6, label = paste(describe_shape(shape_of(x)), deparse1(subscripts))
    )
  }
})

test_that("gradients pass through indexing and assignment", {
  withr::local_seed(3)
  for (case in 1:40) {
    x <- sin(random_array())
    subscripts <- random_subscripts(x)
    f <- function(x) {
      picked <- do.call(`[`, c(list(x), subscripts))
      value <- c(picked)^2 * seq_along(picked)
      sum(sin(do.call(`[<-`, c(list(x), subscripts, list(value = value)))))
    }
    expect_holds(tnr_grad(f)(tensor64(x)), finite_gradient(f, x), 1e-5, deparse1(subscripts))
  }
})

test_that("a missing index can be passed on", {
  skip_if_not_installed("callr")
  # In a fresh R, since other tests load Matrix.
  row <- callr::r(function() {
    row_of <- function(x, i, j) x[i, j]
    as.numeric(row_of(tnr::tnr_tensor(matrix(1:12 / 2, 3)), 2))
  })
  expect_identical(row, matrix(1:12 / 2, 3)[2, ])
})

test_that("a missing index can be passed on, even when another package has S4 methods for `[`", {
  skip_if(getRversion() < "4.3.0", "R 4.2 needs tensors to be S4 objects")
  skip_if_not_installed("Matrix")
  row_of <- function(x, i, j) x[i, j]
  expect_as_r(row_of(x, 2), x = matrix(1:12 / 2, 3))
})

test_that("the rarer forms of index work as in R", {
  m <- matrix(1:12 / 2, 3)
  expect_as_r(x[], x = m)
  expect_as_r(x[NULL, ], x = m)
  expect_as_r(x[x > 2], x = m)
  expect_as_r(x[matrix(1:6, 2)], x = m)
  expect_as_r(x[factor(c("b", "a")), 1], x = m)
  expect_as_r(x[[5]] + x[[2, 3]], x = m)
  expect_as_r(sum(x)[1], x = m)
  expect_as_r(`[[<-`(x, 2, 3, value = 0), x = m)
  expect_as_r(`[<-`(x, value = 1:3), x = m)
  expect_as_r(`[<-`(x, x > 2, value = 0), x = m)
  expect_as_r(`[<-`(x, x > 2, value = -x[x > 2]), x = m)
})

test_that("assignment leaves copies alone", {
  x <- tnr_tensor(1:4)
  y <- x
  view <- x[1:2]
  y[1] <- 0L
  x[2] <- 9L
  expect_identical(as.array(x), c(1L, 9L, 3L, 4L))
  expect_identical(as.array(y), c(0L, 2L, 3L, 4L))
  expect_identical(as.array(view), 1:2)
})

test_that("assignment widens the type, and an R value takes a float tensor's", {
  expect_identical(as.array(replace(tnr_tensor(1:2), 1, 0.5)), c(0.5, 2))
  expect_identical(as.array(replace(tnr_tensor(c(TRUE, TRUE)), 1, 5L)), c(5L, 1L))
  expect_identical(as.array(replace(tensor64(1:2), 1, pi)), c(pi, 2))
  expect_identical(tnr_dtype(replace(tnr_tensor(c(1, 2)), 1, pi)), "float32")
  expect_identical(tnr_dtype(replace(tnr_tensor(c(1, 2)), 1, tensor64(pi))), "float64")
  expect_holds(replace(tnr_tensor(c(1, 2)), 1, NA), c(NaN, 2))
  expect_error(replace(tnr_tensor(1:2), 1, NA), class = "tnr_error")
})

test_that("symbols are indexed on every axis but that of the observations", {
  withr::local_seed(4)
  x <- normal_array(5, 3, 4)
  steps <- list(
    function(x) x[, -1, c(4, 1, 1)],
    function(x) x[, 2, 3],
    function(x) `[<-`(x, , 1, 2:3, value = 0),
    function(x) `[<-`(x, , 1, , value = x[, 2, ] * 2),
    function(x) `[<-`(x, x < 0, value = 0)
  )
  for (f in steps) expect_holds(through_symbol(f, x), f(x), label = deparse1(f))
  symbol <- input_symbol(3)
  expect_error(symbol[1, ], class = "tnr_error_shape")
  expect_error(symbol[1], class = "tnr_error_shape")
  expect_error(symbol[, 1] <- 1:2, class = "tnr_error_shape")
})

test_that("compiled functions take computed indices, and check their range", {
  m <- matrix(1:12 / 2, 3)
  cells <- tnr_compile(function(x, j) x[cbind(1:3, j)] + x[2, j])
  for (j in list(c(4, 1, 2), c(1, 1, 3))) expect_holds(cells(m, j), m[cbind(1:3, j)] + m[2, j])
  expect_error(tnr_compile(function(x, i) x[cbind(i, 1)])(m, 4), class = "tnr_error_index")
  expect_error(tnr_compile(function(x) x[x > 1])(m), class = "tnr_error_argument")
})

test_that("bad indices are classed errors", {
  x <- tnr_tensor(matrix(1:6, 2))
  for (i in list(7, -7, Inf, NA, NaN, c(-1, 1), "a", list(1), rep(TRUE, 7), cbind(3, 1), 1i)) {
    expect_error(x[i], class = "tnr_error_index")
    expect_error(x[i] <- 0L, class = "tnr_error_shape")
  }
  expect_error_snapshot({
    x[3, 1]
    x[7]
    x[1, 1, 1]
    x[c(TRUE, FALSE, TRUE), ]
    x[NA]
    x[c(-1, 1)]
    x["a"]
    x[cbind(-1, 1)]
    x[[1:2]]
    x[1, ] <- 1:2
    x[1] <- NULL
    input_symbol(3)[1, ]
  })
})

test_that("assignment keeps int64 values that a double cannot hold", {
  for (size in c(2, 100)) {
    x <- tnr_tensor(rep(2^53, size), "int64") + 1L
    x[1] <- 0L
    expect_holds(x %% 2L, c(0, rep(1, size - 1)))
  }
})

test_that("an index too large for memory is a classed error", {
  expect_error(tnr_zeros(1e14)[-1], class = "tnr_error_memory")
  expect_error(tnr_zeros(1e14)[TRUE], class = "tnr_error_memory")
})
