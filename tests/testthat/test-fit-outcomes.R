outcome_fit <- function(y) quick_fit(matrix(seq_len(NROW(y))), y, epochs = 1, members = 1)

test_that("blank text is a missing class", {
  y <- c("yes", "", "no", " ", "yes", "no")
  for (given in list(y, factor(y), ordered(y))) {
    expect_warning(fit <- outcome_fit(given), "missing in 2 of 6 rows", class = "tnr_warning_data")
    expect_identical(fit$outcome$levels, c("no", "yes"))
    expect_identical(fit$outcome$ordered, is.ordered(given))
  }
})

test_that("zeros and ones are numbers, and unused levels are kept", {
  expect_type(predict(outcome_fit(c(0, 1, 1, 0)), matrix(1)), "double")
  fit <- outcome_fit(factor(c("a", "c", "a"), c("a", "b", "c")))
  expect_identical(levels(predict(fit, matrix(1))), c("a", "b", "c"))
})

test_that("integer64 outcomes are their numbers", {
  skip_if_not_installed("bit64")
  y <- c(1, 5e12, NA)
  big <- bit64::as.integer64(y)
  expect_identical(read_outcome(big, "`y`"), read_outcome(y, "`y`"))
  expect_identical(read_outcome(data.frame(a = big, b = 1), "`y`"), cbind(a = y, b = 1))
})

test_that("ordinary classes draw no warning", {
  for (y in list(rep(0:9, 2), rep(1:100, 10), rep(c("a", "A"), 3), rep(c("0.5", "1.0"), 5))) {
    expect_silent(learn_outcome(factor(y), TRUE, "`y`"))
  }
  expect_silent(learn_outcome(factor(1:8, 1:2000), TRUE, "`y`", is_sample = TRUE))
})

test_that("outcomes that are not what they seem are named", {
  warning_of <- function(y) {
    conditionMessage(expect_warning(outcome_fit(y), class = "tnr_warning_data"))
  }
  expect_snapshot_output(writeLines(c(
    warning_of(sprintf("%d,5", 1:12)),
    warning_of(c("1", "2", "n/a", "3", "2")),
    warning_of(paste0("id", 1:25)),
    warning_of(c("Yes", "yes ", "no"))
  )))
  expect_error_snapshot({
    outcome_fit(paste0("id", 1:5000))
    outcome_fit(as.difftime(1:3, units = "mins"))
    outcome_fit(as.POSIXct("2020-01-01", tz = "UTC") + 1:3)
  })
})
