test_that("the table model finds a threshold among columns of noise", {
  set.seed(1)
  d <- as.data.frame(matrix(rnorm(900 * 8), 900))
  d$group <- sample(letters[1:4], 900, TRUE)
  d$y <- factor(xor(d$V1 > 0.5, d$group == "a"))
  fit <- tnr_fit(y ~ ., d[1:600, ], epochs = 20, members = 2)
  expect_gt(mean(predict(fit, d[601:900, ]) == d$y[601:900]), 0.94)
})

test_that("a factor of many levels is embedded, and an unseen level gives a middling value", {
  set.seed(2)
  effects <- stats::setNames(rnorm(100), paste0("shop_", 1:100))
  d <- data.frame(shop = factor(rep(names(effects), 10)), day = rep(letters[1:4], each = 250))
  d$y <- effects[as.character(d$shop)] + rnorm(1000, sd = 0.1)
  fit <- tnr_fit(y ~ ., d, epochs = 15, members = 1)
  expect_equal(dim(tnr_weights(fit)$features.embedding), c(100, 8))
  expect_lt(rmse(predict(fit, d), d$y), 0.3)
  expect_warning(unseen <- predict(fit, data.frame(shop = "new", day = "a")), "new")
  expect_lt(abs(unseen), 0.5)
})

test_that("an extreme value counts as a large one, unless scaling is off", {
  set.seed(3)
  x <- runif(200, 10, 30)
  fit <- tnr_fit(x, x, epochs = 30, members = 1)
  expect_equal(predict(fit, 1e30), predict(fit, 1e4), tolerance = 1e-3)
  unscaled <- tnr_fit(x, x, epochs = 30, members = 1, scale = FALSE)
  expect_lt(rmse(predict(unscaled, x), x), 1)
})

test_that("tnr_table_model() sets the hidden layers, and is for tables alone", {
  model <- tnr_table_model(units = c(7, 5), dropout = 0)
  weights <- tnr_weights(tnr_fit(mpg ~ wt, mtcars, model = model, epochs = 1, members = 1))
  expect_equal(dim(weights$dense_2.kernel), c(7, 5))
  expect_output(print(model), "7, 5")
  expect_error(tnr_table_model(units = 0), class = "tnr_error_argument")
  expect_error(tnr_fit(random_array(9, 4, 2), 1:9, model = model), class = "tnr_error_argument")
})
