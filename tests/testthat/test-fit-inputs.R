ratings <- data.frame(
  user = factor(rep(c("cy", "al", "bo"), 8), c("cy", "bo", "al")), item = rep(letters[1:4], 6),
  price = seq(100, 330, 10), rating = rep(c(1, 3, 2, 5, 4, 1), 4)
)

pair_network <- function(user, item) {
  embedded <- list(tnr_embedding(user, 3, 2), tnr_embedding(item, 4, 2))
  tnr_dense(tnr_concat(lapply(embedded, tnr_flatten), axis = 2), 1)
}

test_that("inputs are matched by name, else by position, and each is scaled apart", {
  set.seed(1)
  x <- list(a = random_array(20, 2) + 50, b = random_array(20, 2))
  y <- rnorm(20)
  network <- function(a, b) tnr_dense(a - 2 * b, 1)
  fit <- quick_fit(x, y, model = network)
  by_hand <- (scale(x$a) - 2 * scale(x$b)) %*% fit$weights[[1]] + fit$weights[[2]]
  for (same in list(x, rev(x), unname(x), c(x, extra = 1))) {
    expect_equal(predict(fit, same), c(by_hand) * sd(y) + mean(y), tolerance = 1e-5)
  }
  expect_identical(predict(fit, lapply(x, function(part) part[0, ])), numeric())

  a <- tnr_input(2, name = "a")
  b <- tnr_input(2, name = "b")
  weights <- seeded_weights(x, y, model = network)
  expect_identical(seeded_weights(rev(x), y, model = network), weights)
  expect_identical(seeded_weights(rev(x), y, model = network(a, b)), weights)
  expect_identical(seeded_weights(unname(x), y, model = network(a, b)), weights)
  expect_identical(seeded_weights(rev(x), y, model = fit), seeded_weights(x, y, model = fit))
})

test_that("each input may be of any kind", {
  set.seed(1)
  x <- list(
    words = lapply(1:12, function(n) sample(5, n, TRUE)), table = iris[seq(1, 150, 13), ],
    photo = tnr_images(local_image_folder(), 4), series = lapply(12:1, rnorm), group = gl(3, 4)
  )
  network <- function(words, table, photo, series, group) {
    branches <- list(
      tnr_global_pool(tnr_embedding(words, 5, 2)), table, tnr_global_pool(photo),
      tnr_lstm(series, 2), group
    )
    tnr_dense(tnr_concat(branches, axis = 2), 1)
  }
  fit <- quick_fit(x, 1:12, model = network, validation = 0.25, keep_fitted = TRUE)
  expect_equal(fitted(fit), unname(predict(fit, x)), tolerance = 1e-5)
  expect_error(quick_fit(x, 1:12), "`x\\$words` cannot be one sequence")
  x$words[[2]] <- rep(1:5, 6)
  x$series[[3]] <- rnorm(13)
  together <- predict(fit, x)
  alone <- vapply(1:4, function(row) predict(fit, lapply(x, take_rows, row)), 0)
  expect_equal(alone, together[1:4], tolerance = 1e-5)
})

test_that("embedded factors become their codes, in a list or in a table", {
  codes <- list(user = as.integer(ratings$user), item = match(ratings$item, letters))
  by_column <- function(x) pair_network(x[, 1, drop = FALSE], x[, 2, drop = FALSE])
  seeded <- function(...) {
    set.seed(1)
    quick_fit(..., optimizer = tnr_sgd(0.1), batch_size = 8)
  }
  weights <- tnr_weights(seeded(codes, ratings$rating, model = pair_network))
  fits <- list(
    seeded(as.list(ratings[2:1]), ratings$rating, model = pair_network),
    seeded(rating ~ item + user, ratings, model = pair_network),
    seeded(ratings[1:2], ratings$rating, model = by_column),
    seeded(rating ~ user + factor(item), ratings, model = by_column(tnr_input(2)))
  )
  relevelled <- transform(ratings, user = factor(as.character(user)))[c(5, 3), ]
  for (fit in fits) {
    expect_identical(tnr_weights(fit), weights)
    expect_equal(predict(fit, relevelled), predict(fit, ratings)[c(5, 3)], tolerance = 1e-6)
    expect_warning(predict(fit, list(user = "Al", item = "a")), "\"al\" for \"Al\"")
  }
})

test_that("codes are not scaled, but the numbers beside them are", {
  network <- function(x) tnr_dense(tnr_concat(tnr_embedding(x[, 1], 3, 2), x[, -1], axis = 2), 1)
  fit <- quick_fit(rating ~ ., ratings, model = network)
  expect_equal(fit$predictors$center, c(0, 0, 0, 0, 0, mean(ratings$price)))
  fit <- quick_fit(cbind(rep(1:3, 8), ratings$price, 1), ratings$rating, model = network)
  expect_equal(fit$predictors$scale, c(1, sd(ratings$price), 1))
  steps <- function(x) tnr_dense(tnr_global_pool(tnr_embedding(x[, , 2], 3, 2)), 1)
  fit <- quick_fit(array(rep(c(7, 3), each = 8), c(2, 4, 2)), 1:2, model = steps)
  expect_equal(fit$predictors$center, c(7, 0))
  # Only the flag for the missing price gives this function its third column.
  gappy <- data.frame(price = c(NA, 1, 2), code = 1:3)
  late <- function(x) tnr_dense(tnr_embedding(x[, 2], 3, 2) * x[, c(3, 3)], 1)
  expect_error(quick_fit(gappy, 1:3, model = late), "which columns", class = "tnr_error_argument")
})

test_that("inputs and codes that do not suit are explained", {
  x <- list(a = diag(3), b = 1:3)
  network <- function(a, b) tnr_dense(a + b, 1)
  named <- network(tnr_input(3, name = "a"), tnr_input(3, name = "c"))
  fit <- quick_fit(x, 1:3, model = network)
  embedding <- function(x) tnr_dense(tnr_flatten(tnr_embedding(x, 3, 2)), 1)
  coded <- quick_fit(0:3, 1:4, model = embedding)
  expect_snapshot({
    show_error(quick_fit(x[1], 1:3, model = network), "argument")
    show_error(quick_fit(x, 1:3, model = named), "argument")
    show_error(quick_fit(unname(x), 1:3, model = named), "shape")
    show_error(quick_fit(list(a = diag(3), b = 1:2), 1:3, model = network), "shape")
    show_error(quick_fit(x, 1:3, model = function(...) network(...)), "argument")
    show_error(quick_fit(x, 1:3, model = function(a, b) tnr_dense(a, 1)), "argument")
    show_error(predict(fit, list(a = diag(3), z = 1:3)), "argument")
    show_error(predict(fit, list(a = diag(2), b = 1:2)), "shape")
    show_error(quick_fit(c(1, 2.5), 1:2, model = embedding), "data")
    show_error(quick_fit(data.frame(id = c(1, -1)), 1:2, model = embedding), "data")
    show_error(quick_fit(gl(4, 1), 1:4, model = embedding), "data")
    show_error(predict(coded, 4), "data")
  })
})

test_that("many rows are predicted in chunks, in order", {
  set.seed(1)
  x <- random_array(4200, 1000)
  fit <- quick_fit(x[1:5, ], 1:5, model = function(x) tnr_dense(x, 1), scale = FALSE)
  expect_gt(length(x), numbers_predicted_at_once)
  expect_equal(predict(fit, x), c(x %*% fit$weights[[1]]) + fit$weights[[2]], tolerance = 1e-5)
})
