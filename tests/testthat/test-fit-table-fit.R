houses <- function(rows = 200) {
  d <- data.frame(
    ref = sprintf("H%03d", seq_len(rows)),
    sold = as.Date("2023-01-01") + sample(700, rows, TRUE),
    town = sample(c("Lyon", "Nice", "Metz"), rows, TRUE),
    area = round(runif(rows, 20, 200), 1),
    lift = sample(c(TRUE, FALSE), rows, TRUE)
  )
  d$area[seq(1, rows, by = 5)] <- NA
  weekend <- format(d$sold, "%u") > "5"
  space <- ifelse(is.na(d$area), 6, round(d$area / 12.5) / 4)
  d$price <- space + 2 * (d$town == "Nice") + 2 * weekend
  d
}

test_that("a fit learns from missingness, categories and the calendar", {
  set.seed(1)
  d <- houses(600)
  expect_warning(fit <- tnr_fit(price ~ ., d[1:500, ], epochs = 30, verbose = FALSE), "`ref`")
  expect_lt(rmse(predict(fit, d[501:600, -1]), d$price[501:600]), 0.3 * sd(d$price))
  expect_output(print(fit), "Imputed and flagged missing values in area \\(100\\)")
})

test_that("a file gives the same fit and predictions however it is written and read", {
  set.seed(1)
  d <- houses(60)[-1]
  fit_to <- function(data) withr::with_seed(1, quietly(quick_fit(price ~ ., data)))
  fit <- fit_to(d)
  path <- withr::local_tempfile(fileext = ".csv")
  typed <- transform(d, area = chartr(".", ",", area), sold = format(sold, "%d/%m/%Y"))
  for (written in list(d, typed)) {
    utils::write.csv(written, path, row.names = FALSE, na = "n/a")
    for (factors in c(FALSE, TRUE)) {
      read <- utils::read.csv(path, stringsAsFactors = factors)
      other <- fit_to(read)
      expect_identical(tnr_weights(other), tnr_weights(fit))
      expect_identical(predict(other, rev(read)), predict(fit, d))
    }
  }
})

test_that("the default network predicts every row, whatever training did not see", {
  set.seed(1)
  d <- data.frame(shop = factor(rep(1:1500, 2)), size = rnorm(3000), y = rnorm(3000))
  d$y <- d$y + d$size
  fit <- quick_fit(y ~ ., d, epochs = 1)
  expect_identical(fit$predictors$design$levels, 1500L)
  new <- data.frame(shop = c(7, 9999, NA), size = c(NA, 0, 1))
  expect_true(all(is.finite(quietly(predict(fit, new)))))
  expect_length(predict(fit, new[0, ]), 0)
})
