# The strings that `code` draws on a page of this size in inches.
drawn_text <- function(code, size = 7) {
  path <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(path, code, width = size, height = size, compress = FALSE, useKerning = FALSE)
  lines <- grep("\\) Tj$", readLines(path, warn = FALSE), value = TRUE, useBytes = TRUE)
  gsub("\\", "", sub("^[^(]*\\((.*)\\) Tj$", "\\1", lines), fixed = TRUE)
}

residual_network <- function(blocks) {
  x <- tnr_input(4)
  for (i in seq_len(blocks)) x <- x + tnr_dense(tnr_dense(x, 8, activation = "relu"), 4)
  tnr_dense(x, 3, name = "scores")
}

test_that("the diagram names every layer, however deep the network", {
  text <- drawn_text(plot(residual_network(1), main = "A title"))
  expect_true(all(c("A title", "dense_1 (relu)", "add_1", "n x 3, 15 weights") %in% text))
  expect_true(all(paste0("add_", 1:12) %in% drawn_text(plot(residual_network(12)))))
  fit <- quick_fit(Species ~ ., iris, model = residual_network(1))
  expect_identical(drawn_text(plot(fit, type = "network", main = "A title")), text)
})

test_that("arrows go one rank down, and nothing in a rank overlaps", {
  reads <- list(integer(), 1L, 1L, 2L, integer(), c(4L, 3L, 1L, 5L))
  points <- rank_layers(reads)
  to <- rep(seq_along(points$reads), lengths(points$reads))
  expect_true(all(points$rank[to] - points$rank[unlist(points$reads)] == 1))
  source <- function(i) if (i <= 6) i else source(points$reads[[i]])
  expect_equal(vapply(points$reads[[6]], source, 0), reads[[6]])
  x <- spread_points(points, rep(2, length(points$rank)), 6)
  for (row in split(x, points$rank)) expect_true(all(diff(sort(row)) >= 2 - 1e-9))
})

test_that("the confusion matrix holds the counts of table()", {
  set.seed(1)
  fit <- dense_fit(Species ~ ., iris, outputs = 3)
  counts <- table(iris$Species, predict(fit, iris))
  text <- drawn_text(plot(fit, type = "confusion", data = iris))
  expect_identical(grep("^\\d+$", text, value = TRUE), as.character(counts[counts > 0]))
  accuracy <- sprintf("Accuracy %.1f%% on 150 rows", 100 * sum(diag(counts)) / 150)
  expect_true(accuracy %in% text)
  expect_true(paste(accuracy, "used in fitting") %in% drawn_text(plot(fit, type = "predictions")))
})

test_that("predictions are drawn against outcomes, a panel for each", {
  set.seed(1)
  fit <- dense_fit(mtcars["wt"], mtcars$mpg)
  text <- drawn_text({
    plot(fit, type = "predictions", data = mtcars, y = mtcars$mpg, xaxs = "i")
    expect_equal(par("usr")[1:2], range(mtcars$mpg, predict(fit, mtcars)))
  })
  error <- format(rmse(predict(fit, mtcars), mtcars$mpg), digits = 3)
  expect_true(paste("RMSE", error, "on 32 rows") %in% text)
  fit <- dense_fit(cbind(mpg, qsec) ~ wt, mtcars, outputs = 2)
  expect_true(all(c("mpg", "qsec") %in% drawn_text(plot(fit, type = "predictions"))))
})

test_that("long names fit a small page, and par() is left as it was", {
  set.seed(1)
  d <- data.frame(y = gl(40, 2, labels = paste(strrep("class ", 20), 1:40)), random_array(80, 30))
  names(d)[-1] <- paste(strrep("column ", 20), 1:30)
  fit <- dense_fit(y ~ ., d, outputs = 40)
  text <- drawn_text(size = 1.5, {
    before <- par(c("mar", "cex", "mgp", "mfrow"))
    plot(fit, type = "confusion")
    plot(fit, type = "network")
    plot(fit, type = "importance", data = d, times = 1, most = 3)
    plot(dense_fit(mpg ~ wt, mtcars), type = "predictions")
    expect_identical(par(names(before)), before)
  })
  expect_true("Importance: top 3 of 30" %in% text)
  expect_lt(max(nchar(text)), 50)
})

test_that("a line type still gives the curves, and a wrong type is explained", {
  fit <- dense_fit(mpg ~ wt, mtcars)
  expect_identical(drawn_text(plot(fit, type = "b")), drawn_text(plot(fit)))
  expect_error_snapshot({
    plot(fit, type = "residuals")
    plot(fit, type = "confusion")
    plot(fit, type = "importance")
    plot(fit, data = mtcars)
  })
})
