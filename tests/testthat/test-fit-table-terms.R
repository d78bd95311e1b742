row_wise_terms <- c(
  "a", "gaps", "text", "grade", "start", "span", "log(b)", "I(a - mean(a))", "I(b / max(b))",
  "scale(a)", "I(scale(b)^2)", "scale(b)[, 1]", "poly(a, 2)", "poly(a, b, degree = 2)",
  "splines::ns(b, 3)", "splines::bs(a, df = 4)", "cut(a, 3)", "cut(b, 4, labels = FALSE)",
  "cut(a, quantile(a), include.lowest = TRUE)", "pmin(b, quantile(b, 0.9))",
  "ifelse(is.na(gaps), median(gaps, na.rm = TRUE), gaps)", "replace(gaps, which(is.na(gaps)), 0)",
  "as.numeric(factor(text))", "as.integer(group)", "I(grade > 2)", "factor(half)",
  "factor(text, labels = c('x', 'y', 'z'))", "relevel(factor(count), '2')",
  "as.integer(interaction(text, group))", "match(text, unique(text))", "paste(text, half)",
  "as.numeric(end - start)", "I(end - start)", "as.numeric(day - min(day))", "weekdays(day)",
  "as.numeric(format(start, '%H'))", "as.numeric(span)", "rep(2, length(a))", "I(a > 0 & yes)",
  "sapply(b, function(v) max(v, 3))", "I(text == 'b')", "model.matrix(~group)"
)

# A row as a reader of files might give it, with no trace of the others.
as_read_alone <- function(row) {
  row$group <- droplevels(row$group)
  row$grade <- as.character(row$grade)
  row$text <- factor(row$text)
  row$day <- format(row$day)
  units(row$span) <- "mins"
  attr(row$start, "tzone") <- "Asia/Tokyo"
  row
}

test_that("terms keep R's values, and what they took from the training rows", {
  withr::local_seed(1)
  d <- random_table()
  for (term in row_wise_terms) {
    spec <- quietly(learn_table(read_formula(reformulate(term, "y"), d), NULL))$spec
    expected <- eval(str2lang(term), d)
    for (rows in list(7, c(30, 2, 11))) {
      new <- if (is.name(str2lang(term))) d[rows, ] else as_read_alone(d[rows, ])
      value <- variable_values(spec, new)[[1]]
      if (inherits(value, "difftime")) units(value) <- units(expected)
      if (is.factor(expected)) value <- as.character(value)
      expect_equal(as.vector(value), as.vector(take_rows(expected, rows)), label = term)
    }
  }
})

test_that("a row predicts the same alone as among others, in any session", {
  withr::local_seed(2)
  for (trial in 1:12) {
    d <- random_table()
    formula <- random_formula(row_wise_terms, 4)
    fit <- if (trial %% 2 == 0) {
      table_line_fit(formula, d)
    } else {
      quietly(quick_fit(formula, d, epochs = 1, members = 1))
    }
    new <- random_table(8)
    together <- suppressWarnings(predict(fit, new))
    settings <- list(OutDec = ",", scipen = 50, digits = 3, contrasts = rep("contr.sum", 2))
    alone <- withr::with_options(settings, withr::with_timezone("America/Lima", {
      vapply(1:8, function(i) suppressWarnings(predict(fit, as_read_alone(new[i, ]))), 0)
    }))
    expect_equal(alone, together, tolerance = 1e-5, label = deparse1(formula))
  }
})

test_that("terms that need the other rows are refused", {
  withr::local_seed(3)
  d <- random_table()
  centre <- function(x) x - mean(x)
  impute <- function(x) replace(x, is.na(x), mean(x, na.rm = TRUE))
  terms <- c(
    "rank(a)", "cumsum(b)", "ave(a, text)", "c(NA, head(a, -1))", "c(0, diff(a))", "rev(a)",
    "seq_along(a)", "I(1:40)", "centre(a)", "duplicated(text)", "jitter(a)", "I(a * c(1, 2))",
    "cummax(b)", "as.numeric(reorder(text, a))", "runmed(a, 3)", "impute(a)"
  )
  for (term in terms) {
    formula <- reformulate(term, "y")
    expect_error(tnr_fit(formula, d), "depends on which rows", class = "tnr_error_data")
  }
})

test_that("a summary is kept even where training had no use for it", {
  d <- data.frame(x = c(1, 2, 6), y = 1:3)
  fit <- table_line_fit(y ~ ifelse(is.na(x), mean(x, na.rm = TRUE), x), d)
  expect_equal(predict(fit, data.frame(x = c(NA, 50)))[1], predict(fit, data.frame(x = 3)))
})

test_that("a factor's levels are kept only where a term needs them", {
  d <- data.frame(name = factor(paste0("Person", 1:20)), y = 1:20)
  fit <- table_line_fit(y ~ nchar(as.character(name)), d)
  expect_length(grepRaw("Person7", serialize(fit, NULL)), 0)
})

test_that("text is read in one way, whatever the other rows hold", {
  numbers <- learn(column_of(c(1.5, 2)))
  for (text in list(c("1,200", "0.5"), c("1,200", "0,5"), c("1.200", "0,5"))) {
    expect_error(encode(numbers, column_of(text)), "not clearly", class = "tnr_error_data")
  }
  d <- data.frame(time = paste0("2021-01-01 0", 1:9, ":30:00"), y = 1:9)
  fit <- table_line_fit(y ~ as.numeric(as.POSIXct(time)), d)
  mixed <- data.frame(time = c(d$time[9], "2021-01-01"))
  expect_equal(quietly(predict(fit, mixed))[1], predict(fit, d)[9], tolerance = 1e-6)
})

test_that("terms are evaluated in the time zone and locale of training", {
  skip_if_not(l10n_info()$`UTF-8`)
  withr::local_seed(4)
  d <- data.frame(time = .POSIXct(3600 * 1:24), town = c("Z\u00fcrich", "Bern"), y = 1:24)
  Encoding(d$town) <- "unknown"
  fit <- withr::with_timezone("Asia/Tokyo", table_line_fit(y ~ format(time, "%H") + nchar(town), d))
  expected <- withr::with_timezone("Asia/Tokyo", predict(fit, d))
  withr::local_timezone("America/Lima")
  expect_identical(withr::with_locale(c(LC_CTYPE = "C"), predict(fit, d)), expected)
  expect_identical(Sys.getenv("TZ"), "America/Lima")

  fit$predictors$session$locale[["LC_TIME"]] <- "xx_XX"
  expect_identical(predict(fit, d), expected)
  fit$predictors$session$needed <- "LC_TIME"
  expect_error(predict(fit, d), "xx_XX", class = "tnr_error_data")
})

test_that("numbers find their categories whatever the decimal mark", {
  d <- data.frame(k = factor(c(0.5, 1.5, 1e5)), y = 1:3)
  fit <- table_line_fit(y ~ k, d)
  withr::local_options(OutDec = ",", scipen = 50, warn = 2)
  expect_identical(predict(fit, data.frame(k = c(0.5, 1.5, 1e5))), predict(fit, d))
})

test_that("factor() of a column that now holds numbers finds its categories", {
  d <- data.frame(zip = c("007", "100000", "A1"), y = 1:3)
  fit <- table_line_fit(y ~ factor(zip), d)
  expect_equal(predict(fit, data.frame(zip = c(7, 1e5))), predict(fit, d)[1:2])
})
