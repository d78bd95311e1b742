# The cases of check-export.R for tables and matrices.
# nolint start: object_usage_linter. That script defines the helpers.

awkward <- function(n) {
  gaps <- function(x) replace(x, sample(n, n / 10), NA)
  d <- data.frame(
    a = gaps(rexp(n) + 0.1), b = rnorm(n), big = 1e9 + rnorm(n), same = 3,
    whole = sample(c(4, 6, 8), n, TRUE), yes = gaps(runif(n) > 0.5),
    kind = gaps(sample(c("caf\u00e9", "tea", "\u8336"), n, TRUE)),
    two = factor(sample(c("u", "v"), n, TRUE)), many = factor(sample(paste0("m", 1:40), n, TRUE)),
    size = gaps(ordered(sample(c("S", "M", "L"), n, TRUE), c("S", "M", "L", "XL"))),
    day = gaps(as.Date("2020-01-01") + sample(900, n, TRUE)),
    time = as.POSIXct("2021-01-01", "Europe/Berlin") + runif(n, 0, 6e7),
    wait = as.difftime(runif(n, 1, 50), units = "mins"), prediction = rnorm(n)
  )
  d[["gr\u00f6\u00dfe m"]] <- rnorm(n)
  d$pair <- cbind(rnorm(n), gaps(rnorm(n)))
  d$y <- 100 + d$b + (d$two == "u") + d$big - 1e9 + rnorm(n)
  d
}

train <- awkward(200)
new <- awkward(30)
new$b[2] <- NA
new$same[3] <- 50
new$whole[4:5] <- c(5, NA)
new$kind[6:7] <- c("unseen", " ")
new$size[8] <- "XL"
new$time[9:11] <- as.POSIXct("2021-03-28 01:00", "UTC") + c(-1, 0, NA)
new$two <- replace(as.character(new$two), 12:13, c("w", NA))
new$many <- replace(as.character(new$many), 14:15, c("w", NA))

table_case <- function(formula, ..., export = list(), members = 2, data = new) {
  fit <- tnr_fit(formula, train, ..., members = members, epochs = 4, validation = 0)
  do.call(fit_case, c(list(fit, list(data), identity), export))
}
dense <- function(units) function(x) x |> tnr_dense(6, "tanh") |> tnr_dense(units)

check_case("table", function() table_case(y ~ .))
check_case("table-codes", function() {
  table_case(y ~ ., export = list(categories = "codes"))
})
check_case("table-continued", function() {
  first <- table_case(size ~ a + kind + day)$fit
  fit_case(tnr_fit(size ~ a + kind + day, awkward(99), first, epochs = 2), list(new), identity)
})
check_case("table-logarithms", function() {
  d <- data.frame(ten = 10^(1:40 %% 10), two = 2^(1:40), tiny = runif(40) / 1e14, y = rnorm(40))
  terms <- y ~ floor(log10(ten)) + floor(log(ten, 10)) + ceiling(log2(two)) + log1p(tiny) +
    expm1(tiny)
  fit_case(tnr_fit(terms, d, dense(1), epochs = 1), list(d), identity)
})
check_case("table-indicators", function() table_case(y ~ ., model = dense(1)))
check_case("table-classes", function() table_case(factor(whole) ~ a + b + kind))
check_case("table-float32", function() {
  table_case(y ~ a + b + day + two, export = list(dtype = "float32"))
})
check_case("table-counts", function() table_case(whole ~ a + b, loss = "poisson"))
check_case("table-outcomes", function() table_case(cbind(y, whole) ~ a + b))
check_case("table-quantiles", function() {
  table_case(y ~ a + b, loss = tnr_quantile(c(0.9, 0.1, 0.5)), model = dense(3))
})
check_case("table-terms", function() {
  k <- 2
  table_case(
    y ~ log(a) + I(a^k) + a:b + poly(b, 3) + scale(b) + factor(whole) + I(a > 1 | !yes) + sqrt(a) +
      log(a, 3) + pmin(a, 1) + ifelse(b > 0, a, -1) + is.na(a) + poly(b, 2, raw = TRUE) + cos(b) +
      I(whole %% 3) + I(b %/% 0.5) + round(b) + log1p(a) + I(yes & b < 0),
    model = dense(1)
  )
})
check_case("table-terms-with-gaps", function() {
  table_case(
    y ~ sign(a - 1) + trunc(3 * a) + I(a %% -0.7) + I(a %/% 0.3) + I(a^0) + I(b - mean(b)) +
      pmax(a, b) + ifelse(a > 1, b, NA) + factor(round(a)) + I(day > 18600) + I(yes + b) +
      I(scale(b)^2) + floor(a) + expm1(a) + tanh(a) + abs(a) + ordered(whole) + I(a != b),
    model = dense(1)
  )
})
check_case("table-embedded", function() {
  x <- tnr_input(2)
  codes <- tnr_flatten(tnr_embedding(x[, 1, drop = FALSE], 40, 3))
  table_case(y ~ many + b, model = tnr_dense(cbind(codes, x[, 2, drop = FALSE]), 1))
})
check_case("matrix", function() {
  x <- replace(random(80, 4), 3:9, NA)
  fit <- tnr_fit(x, factor(x[, 2] > 1), epochs = 4, members = 2)
  fit_case(fit, list(replace(random(9, 4), c(2, 20), NA)))
})
check_case("inputs", function() {
  make <- function(n) list(image = random(n, 4, 4, 2), facts = awkward(n)[c("a", "two")])
  net <- function(image, facts) tnr_dense(cbind(tnr_flatten(image), facts), 1)
  fit_case(
    tnr_fit(make(40), rnorm(40), model = net, epochs = 2), list(make(10)),
    function(x) c(x["image"], facts = x$facts), function(x) lapply(x, first_row)
  )
})
for (version in 1:2) {
  saved <- readRDS(sprintf("tests/testthat/fixtures/fit-version-%d.rds", version))
  for (name in names(saved)) {
    check_case(paste("version", version, name, sep = "-"), function() {
      new <- saved[[name]]$newdata
      feed <- if (is.array(new)) function(x) list(x = x) else identity
      fit_case(saved[[name]]$fit, list(new), feed)
    })
  }
}
# nolint end
