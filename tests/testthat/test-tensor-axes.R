cube <- withr::with_seed(1, normal_array(2, 3, 4))
x <- tensor64(cube)

test_that("reductions over axes agree with apply()", {
  pairs <- list(
    c(tnr_sum, sum), c(tnr_prod, prod), c(tnr_mean, mean), c(tnr_min, min), c(tnr_max, max)
  )
  for (pair in pairs) {
    expect_holds(pair[[1]](x), pair[[2]](cube))
    expect_holds(pair[[1]](x, 2), apply(cube, c(1, 3), pair[[2]]))
    expect_holds(pair[[1]](x, c(3, 1), keep = TRUE), array(apply(cube, 2, pair[[2]]), c(1, 3, 1)))
  }
  expect_holds(tnr_which_max(x), apply(cube, 1:2, which.max))
  expect_holds(tnr_which_min(x, 1), apply(cube, 2:3, which.min))
  expect_identical(as.array(tnr_which_max(c(1, 5, 5))), 2L)
})

test_that("functions along an axis agree with apply()", {
  softmax <- function(x) exp(x) / sum(exp(x))
  expect_holds(tnr_cumsum(x, 1), apply(cube, 2:3, cumsum))
  expect_holds(tnr_sort(x, 1, TRUE), apply(cube, 2:3, sort, TRUE))
  expect_holds(tnr_order(x), aperm(apply(cube, 1:2, order), c(2, 3, 1)))
  expect_holds(tnr_softmax(x + 1000, 1), apply(cube, 2:3, softmax))
  expect_holds(tnr_log_softmax(x, 1), log(apply(cube, 2:3, softmax)))
})

test_that("gather and scatter count from 1", {
  m <- cube[, , 1]
  cells <- cbind(1:2, c(3, 1))
  expect_holds(tnr_gather(x, tnr_order(x, 2), 2), as.array(tnr_sort(x, 2)))
  expect_holds(tnr_gather(tensor64(m), c(3, 1)), m[cells])
  expect_holds(tnr_gather(tensor64(m), tnr_tensor(c(2, 1, 2)), 1), m[cbind(c(2, 1, 2), 1:3)])
  expect_holds(tnr_scatter(tensor64(m), c(3, 1), c(7, 8)), replace(m, cells, c(7, 8)))
  expect_holds(tnr_scatter(tnr_zeros(3), c(1, 3, 3), 2, add = TRUE), c(2, 0, 4))
  for (i in c(0, 4)) expect_error(tnr_gather(m, c(1, i)), class = "tnr_error_index")
})

test_that("the stand-ins for base R's element-wise functions agree with them", {
  expect_holds(tnr_where(x > 0, x, -1), ifelse(cube > 0, cube, -1))
  expect_holds(tnr_pmin(x, 0.1), pmin(cube, 0.1))
  expect_holds(tnr_pmax(-cube, x), abs(cube))
  expect_holds(tnr_atan2(x, -2), atan2(cube, -2))
  expect_holds(tnr_relu(x), pmax(cube, 0))
  expect_holds(tnr_sigmoid(x), stats::plogis(cube))
  expect_holds(tnr_erf(x), 2 * stats::pnorm(cube * sqrt(2)) - 1)
  expect_holds(tnr_grad(function(x) sum(x * tnr_stop_gradient(x)))(x), cube)
})

test_that("bad axes and operands are explained", {
  expect_error_snapshot({
    tnr_sum(x, 4)
    tnr_sum(x, c(1, 1))
    tnr_sum(x, keep = NA)
    tnr_cumsum(x, 1:2)
    tnr_gather(x, 1.5)
    tnr_where(x > 0, "a", 1)
    tnr_relu(list(1))
  })
})
