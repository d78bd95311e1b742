days <- as.Date("2021-01-01") + seq(0, 800, by = 5)
hours <- as.POSIXct("2021-03-01", tz = "Europe/Paris") + 3600 * seq(0, 1200, by = 7)

test_that("a date has the cycles that its data go round", {
  cycles <- function(v) learn(column_of(v))$spec$encodings$v$cycles
  expect_identical(cycles(days), c("week", "year"))
  expect_identical(cycles(hours), c("day", "week"))
  expect_identical(cycles(days[1] + 7 * 0:60), "year")
  expect_identical(cycles(seq(days[1], by = "month", length.out = 24)), "year")
  expect_identical(cycles(seq(days[1], by = "year", length.out = 24)), character())
  expect_identical(cycles(days[c(1, 1)]), character())
})

test_that("the cycles follow the calendar and the local clock, summer time included", {
  x <- learn(column_of(days))$x
  expect_equal(x[, 1], as.double(days))
  weekday <- as.integer(format(days, "%u"))
  expect_equal(x[, 2], sinpi(2 * (weekday - 4) / 7), tolerance = 1e-5)
  expect_equal(x[, 5], cospi(2 * as.POSIXlt(days)$yday / 365), tolerance = 0.02)
  hour <- as.integer(format(hours, "%H"))
  expect_equal(learn(column_of(hours))$x[, 3], cospi(hour / 12), tolerance = 1e-5)
})

test_that("an instant is the same in any zone and any form", {
  learned <- learn(column_of(hours))
  withr::local_timezone("Pacific/Auckland")
  forms <- list(
    .POSIXct(as.double(hours), "America/New_York"), .POSIXct(as.double(hours)), as.POSIXlt(hours),
    format(hours, "%F %R"), format(hours, "%FT%TZ", tz = "UTC"),
    format(hours, "%FT%T%z", tz = "America/St_Johns")
  )
  for (form in forms) expect_equal(encode(learned, column_of(form)), learned$x)
  local <- column_of(.POSIXct(as.double(hours)))
  learned <- learn(local)
  expect_equal(withr::with_timezone("Asia/Tokyo", encode(learned, local)), learned$x)
})

test_that("dates are the same from any reader", {
  days[3] <- NA
  text <- replace(format(days), 3, "")
  forms <- list(
    days, text, factor(text), format(days, "%Y/%m/%d"), as.POSIXct(format(days), tz = "UTC"),
    structure(as.integer(days), class = c("IDate", "Date"))
  )
  expected <- learn(column_of(days))
  expect_identical(expected$x[, 6], as.double(is.na(days)))
  for (form in forms) {
    learned <- expect_silent(learn(column_of(form)))
    expect_equal(learned$x, expected$x)
    expect_equal(encode(learned, column_of(days)), expected$x)
    expect_equal(encode(expected, column_of(form)), expected$x)
  }
  expect_equal(encode(expected, column_of(as.POSIXct(format(days), "Asia/Tokyo"))), expected$x)
})

test_that("dates that end in the year are read where they can mean only one thing", {
  expected <- learn(column_of(days))$x
  parts <- as.POSIXlt(days)
  forms <- list(
    format(days, "%d.%m.%Y"), format(days, "%m/%d/%Y"), format(days, "%d/%m/%Y 00:00"),
    paste(parts$mday, month.abb[parts$mon + 1], parts$year + 1900, sep = "-"),
    paste0(month.name[parts$mon + 1], " ", parts$mday, ", ", parts$year + 1900)
  )
  for (form in forms) {
    learned <- expect_silent(learn(column_of(form)))
    expect_equal(learned$x, expected)
    expect_equal(encode(learned, column_of(form[2])), expected[2, , drop = FALSE])
  }
})

test_that("durations and times of day keep the units of training", {
  seconds <- c(30600, 45015, 60)
  forms <- list(
    as.difftime(seconds / 60, units = "mins"), c("8:30", "12:30:15", "00:01:00"),
    structure(seconds, units = "secs", class = c("hms", "difftime")),
    structure(as.integer(seconds), class = "ITime")
  )
  for (trained in forms) {
    learned <- learn(column_of(trained))
    expect_equal(learned$x[, 1] / learned$x[3, 1], seconds / 60)
    for (form in forms) expect_equal(encode(learned, column_of(form)), learned$x)
  }
})

test_that("dates that could mean several things are not guessed", {
  learned <- learn(column_of(days))
  expect_snapshot({
    show_warnings(learn(column_of(rep(c("01/02/2021", "03/02/2021"), 5))))
    show_warnings(learn(data.frame(day = format(days, "%d.%m.%y"), size = 0.5)))
    show_warnings(learn(column_of(c("2021-01-01", "2021-02-30"))))
    show_error(encode(learned, column_of("01/02/2021")), "data")
    show_error(encode(learned, column_of(44228)), "data")
    show_error(encode(learned, column_of(.Date(Inf))), "data")
  })
})
