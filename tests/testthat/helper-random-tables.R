# A table with a column of each type, and gaps in some of them.
random_table <- function(rows = 40) {
  pick <- function(values) sample(values, rows, TRUE)
  gappy <- function(x) replace(x, sample(rows, 4), NA)
  start <- as.POSIXct("2021-03-01", tz = "Europe/Paris") + 3600 * pick(1:4000)
  data.frame(
    y = rnorm(rows), a = rnorm(rows), b = runif(rows, 1, 9), gaps = gappy(rnorm(rows)),
    count = pick(1:4), half = pick(c(0.5, 1.5, 1e5)), yes = gappy(pick(c(TRUE, FALSE))),
    text = pick(c("b", "A", "c")), group = factor(pick(c("u", "v", "w")), c("w", "u", "v")),
    grade = factor(pick(1:4), 4:1, ordered = TRUE), day = as.Date("2020-01-01") + pick(1:700),
    start = start, end = start + 10^runif(rows, 1, 6),
    span = as.difftime(runif(rows, 0, 9), units = "hours")
  )
}

random_formula <- function(terms, count = 3) stats::reformulate(sample(terms, count), "y")

table_line_fit <- function(formula, data, ...) {
  quietly(quick_fit(formula, data, model = function(x) tnr_dense(x, 1), epochs = 1, ...))
}
