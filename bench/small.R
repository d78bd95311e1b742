# Usage: Rscript small.R
# The cost of small jobs against base R's: operations on 1,000 numbers, and predicting one row.
# Garbage collection is part of each time.

library(tnr)

# The best of several rounds, in microseconds a call. The two take turns, to share any drift.
time_pair <- function(ours, base, calls, rounds = 5) {
  time_calls <- function(f) {
    start <- Sys.time()
    for (i in seq_len(calls)) f()
    1e6 * as.double(Sys.time() - start, units = "secs") / calls
  }
  ours()
  base()
  times <- replicate(rounds, c(time_calls(ours), time_calls(base)))
  best <- apply(times, 1, min)
  c(tnr = best[1], base = best[2], ratio = best[1] / best[2])
}

time_operation <- function(call, arrays) {
  on <- function(operands) compiler::cmpfun(as.function(list(call), list2env(operands)))
  time_pair(on(c(lapply(arrays, tnr_tensor), i = 3)), on(c(arrays, i = 3)), calls = 10000)
}

time_prediction <- function(data, outcome, fit_outcome = outcome) {
  fit <- tnr_fit(reformulate(".", fit_outcome), data, epochs = 2, device = "cpu")
  line <- lm(reformulate(".", outcome), data)
  row <- data[7, ]
  time_pair(function() predict(fit, row), function() predict(line, row), calls = 300)
}

set.seed(1)
arrays <- lapply(c(x = 40, y = 40, z = 25), function(rows) matrix(rnorm(1000), rows))
calls <- alist(
  x + y, x * 2, -x, x^2, x > 0, exp(x), abs(x), sum(x), mean(x), max(x), t(x), x %*% z, x[i, ],
  x[, 2:5], x[i, 2]
)
cat("Microseconds for a tensor and a matrix of 1,000 numbers; the target is a ratio under 5\n")
print(round(t(sapply(setNames(calls, sapply(calls, deparse)), time_operation, arrays)), 2))

wider <- data.frame(matrix(rnorm(500 * 21), 500))
for (levels in c(2, 3, 5, 8, 12, 30)) {
  wider[[paste0("f", levels)]] <- factor(sample(paste0("level", seq_len(levels)), 500, TRUE))
}
cat("\nMicroseconds to predict one row, and with lm(); the target is a ratio of 2 at most\n")
print(round(digits = 2, rbind(
  "iris, numbers" = time_prediction(iris, "Sepal.Length"),
  "iris, classes" = time_prediction(iris, "Sepal.Length", "Species"),
  "20 numbers, 6 factors" = time_prediction(wider, "X1")
)))
