lookup_data <- function(n = 60) {
  withr::local_seed(1, .local_envir = parent.frame())
  d <- data.frame(a = rnorm(n), b = runif(n, 1, 5), g = sample(c("u", "v", "w"), n, TRUE))
  cbind(d, y = d$a + rnorm(n), id = sample(n), secret = paste0("SECRET", seq_len(n)))
}

seeded_fit <- function(formula, data) withr::with_seed(1, tnr_fit(formula, data, epochs = 1))

holds_secret <- function(x) length(grepRaw("SECRET17", serialize(x, NULL))) > 0

test_that("code that picks from a table keeps only what it can pick", {
  big <- lookup_data()
  functions <- list(
    function(p) {
      s <- 0
      for (v in c("a", "y")) s <- s + p * sd(big[[v]])
      s
    },
    function(p) lapply(1:2, function(j) p / var(big[[j]])),
    function(p) Map(function(v, k) p * k * max(big[, v]), c("a", "b"), 3:4),
    function(p) sapply(1:2, function(i) vapply(c(2, 4, 1), function(j) p * big[i, j], 0)),
    function(p) big[p, "b"],
    function(p) big[p:4, c(4, 1)],
    function(p) big[[p, "b"]],
    function(p) big[p, -6, drop = FALSE],
    function(p) big[p, ]$b + big[p, ][["a"]]
  )
  for (f in functions) {
    kept <- cut_loose(f)
    expect_identical(kept(2), f(2))
    expect_false(holds_secret(kept))
  }
  reassigns <- function(p) {
    for (j in 1:2) {
      j <- j + p
      s <- sapply(1:2, function(i) sapply(p, function(i) big[i, j]))
    }
    s
  }
  expect_identical(cut_loose(reassigns)(2), reassigns(2))
})

test_that("a lookup table may have as many rows as the data", {
  ref <- lookup_data()
  d <- ref[1:5]
  price <- runif(60)
  keys <- sample(60)
  z <- runif(60)
  terms <- expression(
    ref$b[match(g, ref$g)], ref[match(id, ref$id), "b"], price[id], price[match(id, keys)],
    a - mean(d$a) + sapply(id, function(i) price[i])
  )
  for (term in terms) {
    fit <- seeded_fit(eval(bquote(y ~ I(.(term)))), d)
    plain <- data.frame(x = eval(term, d), y = d$y)
    expected <- predict(seeded_fit(y ~ I(x), plain), plain[9:5, ])
    expect_equal(predict(fit, d[9:5, ]), expected)
    expect_false(holds_secret(fit))
  }
  for (formula in c(y ~ log(z), y ~ I(z * price[id]), y ~ ifelse(a > 9, z, a))) {
    expect_named(formula_data(formula, d, environment()), c(names(d), "z"))
  }
})

test_that("a term may be a long sum", {
  withr::local_seed(1)
  d <- as.data.frame(matrix(rnorm(60000), 100))
  sum <- str2lang(paste(names(d), collapse = " + "))
  plain <- data.frame(x = rowSums(d), y = rnorm(100))
  d$y <- plain$y
  fit <- seeded_fit(eval(bquote(y ~ I(.(sum)))), d)
  expected <- predict(seeded_fit(y ~ I(x), plain), plain)
  expect_equal(predict(fit, d), expected, tolerance = 1e-5)
  path <- withr::local_tempfile()
  tnr_write_onnx(fit, path)
  result <- tnr_run(tnr_read_onnx(path), as.list(d[1:600]))
  expect_equal(as.vector(result$prediction), expected, tolerance = 1e-5)
})
