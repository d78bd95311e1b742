test_that("weights() and terms() mean what they do for lm()", {
  d <- transform(mtcars, mpg = replace(mpg, 2, NA))
  fit <- suppressWarnings(quick_fit(mpg ~ wt + log(hp), d, weights = cyl, na.action = na.exclude))
  line <- lm(mpg ~ wt + log(hp), d, weights = cyl, na.action = na.exclude)
  expect_equal(unname(weights(fit)), unname(weights(line)))
  expect_identical(labels(terms(fit)), labels(terms(line)))
  expect_null(weights(quick_fit(mpg ~ wt, mtcars)))
  private <- quick_fit(mpg ~ wt, mtcars, weights = cyl, keep_fitted = FALSE)
  expect_error(weights(private), "did not keep", class = "tnr_error_argument")
})

test_that("generics that have no meaning for a network are refused", {
  fit <- quick_fit(mpg ~ wt, mtcars)
  generics <- c(
    model.frame, model.matrix, AIC, BIC, logLik, deviance, df.residual, sigma, vcov, confint, anova,
    coefficients, labels, case.names, variable.names, simulate, cooks.distance, rstandard
  )
  for (generic in generics) expect_error(generic(fit), class = "tnr_error_argument")
})

test_that("precision, recall and F1 name their class", {
  two <- quick_fit(mtcars["wt"], c("auto", "manual")[mtcars$am + 1], metrics = c("recall", "f1"))
  expect_output(print(two), "Recall (manual)  F1 (manual)", fixed = TRUE)
  three <- quick_fit(Species ~ ., iris, metrics = "precision")
  expect_output(print(summary(three)), "Precision (mean of classes)", fixed = TRUE)
})
