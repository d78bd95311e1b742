set.seed(1)
d <- data.frame(a = stats::rnorm(30), b = stats::rnorm(30), y = stats::runif(30), w = 1:2)
used <- function(...) quick_fit(..., epochs = 1, members = 1)$predictors$columns

test_that("the outcome is no predictor, however a formula spells it", {
  name <- "y"
  for (formula in c(d[["y"]] ~ ., d[, 3] ~ ., log(get(name)) ~ ., factor(d$y > 0.5) ~ .)) {
    expect_identical(expect_silent(used(formula, d)), c("a", "b", "w"))
  }
  expect_identical(used(as.matrix(d[2:3]) ~ ., d), c("a", "w"))
  copy <- d$y
  expect_identical(used(copy ~ ., d), c("a", "b", "w"))
  expect_identical(used(I(y - a) ~ a + b, d), c("a", "b"))
})

test_that("the outcome among the columns of `x` is left out", {
  copy <- d$y
  calls <- alist(
    tnr_fit(d, copy, epochs = 1), tnr_fit(d, d["y"], epochs = 1), tnr_fit(d, log(d$y), epochs = 1),
    tnr_fit(d, cut(d[["y"]], breaks = c(0, 0.5, 1)), epochs = 1),
    tnr_fit(d, d[, 3] > median(d[, 3]), epochs = 1), tnr_fit(d, with(d, -y / sd(y)), epochs = 1),
    tnr_fit(d[1:20, ], log(d$y)[1:20], epochs = 1)
  )
  for (call in calls) {
    expect_warning(fit <- eval(call), "outcome is in `y`", class = "tnr_warning_data")
    expect_identical(fit$predictors$columns, c("a", "b", "w"))
  }
  expect_warning(columns <- used(iris, as.character(iris$Species)), "`Species`")
  expect_identical(columns, names(iris)[1:4])
  m <- as.matrix(d)
  expect_error(tnr_fit(m, copy), "outcome among its columns: `y`", class = "tnr_error_data")
  expect_error(tnr_fit(m, log(m[, 3])), "outcome among its columns: `y`", class = "tnr_error_data")
})

test_that("an autoencoder and a made-up outcome keep their predictors", {
  expect_identical(used(d, d), names(d))
  expect_identical(used(as.matrix(d), as.matrix(d)), names(d))
  expect_identical(tnr_fit(d, d$a + d$b, epochs = 1)$predictors$columns, names(d))
  expect_identical(tnr_fit(d, sin(3 * d$a), epochs = 1)$predictors$columns, names(d))
})

test_that("the column of weights is no predictor, unless the formula names it", {
  expect_identical(used(y ~ ., d, weights = w), c("a", "b"))
  expect_identical(used(y ~ ., d, weights = d$w / sum(d$w)), c("a", "b"))
  expect_identical(used(d[-3], d$y, weights = d$w), c("a", "b"))
  expect_identical(used(y ~ a + w, d, weights = w), c("a", "w"))
  expect_identical(used(y ~ ., d, weights = 1 / a^2), c("a", "b", "w"))
  expect_warning(fit <- tnr_fit(y ~ ., d, weights = exp(-b), epochs = 1), "weights come from `b`")
  expect_identical(fit$predictors$columns, c("a", "w"))
})
