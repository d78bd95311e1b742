cube <- array(1:24 / 2, 2:4)
m <- matrix(1:6 / 2, 2)

test_that("dim and length are R's, and dim<- keeps R's order", {
  expect_identical(dim(tensor64(cube)), dim(cube))
  expect_null(dim(tensor64(1:3)))
  expect_identical(length(tensor64(cube)), 24L)
  expect_as_r(`dim<-`(x, c(6, 4)), x = cube)
  expect_as_r(`dim<-`(aperm(x), c(2, 12)), x = cube)
  expect_as_r(`dim<-`(x, NULL), x = cube)
  expect_as_r(`dim<-`(x, c(3, 0)), x = numeric())
})

test_that("axes are reordered as in R", {
  expect_as_r(t(x), x = m)
  expect_as_r(t(x), x = 1:3)
  expect_as_r(t(sum(x)), x = 1:3)
  expect_as_r(aperm(x), x = cube)
  expect_as_r(aperm(x, c(2, 3, 1)), x = cube)
  expect_as_r(aperm(x, c(2, 3, 1), resize = FALSE), x = cube)
})

test_that("tensors combine as R arrays do", {
  expect_as_r(c(x, NULL, 1:2, y, sum(x)), x = m, y = TRUE)
  for (bind in c(cbind, rbind)) {
    expect_as_r(bind(x, m, x), x = m)
    expect_as_r(bind(0, x, numeric(), NULL), x = m)
    expect_as_r(bind(x, y, 1:2, sum(x)), x = 1:4, y = c(0.5, 1))
    expect_as_r(bind(x, 1), x = cube)
    expect_as_r(bind(x, x), x = numeric())
  }
  expect_holds(tnr_concat(tensor64(cube), -cube), array(c(cube, -cube), c(2, 3, 8)))
  expect_holds(tnr_concat(list(m, tensor64(m)), axis = 1), rbind(m, m))
  expect_holds(tnr_concat(sum(tensor64(m)), 1), c(sum(m), 1))
})

test_that("rep(), rev(), diff() and sort() follow R", {
  expect_as_r(rep(x, 2), x = m)
  expect_as_r(rep(x, each = 2, length.out = 5), x = m)
  expect_as_r(rep(x, times = y), x = c(1, 2), y = c(0L, 3L))
  expect_as_r(rev(x), x = m)
  expect_as_r(rev(x), x = numeric())
  expect_as_r(diff(x), x = t(m)^2)
  expect_as_r(diff(x, lag = 2, differences = 2), x = (1:9)^3)
  expect_as_r(diff(x, lag = 2), x = m)
  for (place in c(NA, TRUE, FALSE)) {
    expect_as_r(sort(x, na.last = place), x = c(3, NaN, -1, 2))
    expect_as_r(sort(x, decreasing = TRUE, na.last = place), x = c(3, NaN, -1, 2))
  }
})

test_that("symbols reshape and combine around their observations", {
  symbol <- input_symbol(3, 4)
  expect_identical(dim(symbol), c(NA, 3L, 4L))
  expect_true(is.na(length(symbol)))
  x <- array(1:60 / 2, c(5, 3, 4))
  expect_holds(through_symbol(function(x) `dim<-`(x, c(NA, 2, 6)), x), array(x, c(5, 2, 6)))
  expect_holds(through_symbol(function(x) aperm(x, c(1, 3, 2)), x), aperm(x, c(1, 3, 2)))
  join <- function(x) cbind(x[, , 1], x[, 2, 2])
  expect_holds(through_symbol(join, x), join(x))
  mixing <- c(c, rev, sort, diff, cumsum, cbind, sum, mean, tnr_max, function(x) tnr_softmax(x, 1))
  for (f in mixing) expect_error(f(symbol), "would mix", class = "tnr_error_shape")
  expect_error(rbind(symbol[, , 1], symbol[, , 2]), "would mix", class = "tnr_error_shape")
  expect_holds(through_symbol(function(x) tensor64(2) * tnr_sum(x, 2:3), x), 2 * rowSums(x))
})

test_that("impossible shapes are explained", {
  x <- tnr_tensor(m)
  symbol <- input_symbol(6)
  expect_error_snapshot({
    dim(x) <- c(4, 2)
    dim(x) <- c(NA, 2)
    dim(symbol) <- c(2, 3)
    t(tnr_tensor(cube))
    aperm(x, c(1, 1))
    aperm(x, 1)
    cbind(x, 1:3)
    c(x, "a")
    tnr_concat()
    tnr_concat(x, x, axis = 3)
  })
  expect_error(rbind(x, t(x)), class = "tnr_error_shape")
  expect_error(rep(x, times = -1), class = "tnr_error_argument")
})
