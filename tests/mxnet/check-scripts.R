# Runs the scripts in scripts/, which are written for MXNet's R package, with only their library()
# line changed. Each gets a fresh R and an empty folder, and is then judged by what it left behind.
# Usage: tools/check-mxnet scripts [PATTERN]

rmse <- function(predicted, observed) sqrt(mean((c(predicted) - observed)^2))
near <- function(a, b) isTRUE(all.equal(a, b, tolerance = 1e-5, check.attributes = FALSE))

beats <- function(what, error, baseline, baseline_error, share = 1) {
  cat(sprintf("  %s %.3f; %s %.3f\n", what, error, baseline, baseline_error))
  stopifnot(error < share * baseline_error)
}

beats_majority <- function(predicted, observed, share) {
  stopifnot(length(predicted) == length(observed))
  majority <- max(table(observed)) / length(observed)
  beats("error rate", mean(predicted != observed), "majority class", 1 - majority, share)
}

linear_predictions <- function(run) {
  table <- data.frame(run$x, y = run$y)
  predict(lm(y ~ ., table[-run$held, ]), table[run$held, ])
}

# Sampled text should hold more of the source's runs of three letters than it does when shuffled.
writes_like_source <- function(run) {
  triples <- function(ids) apply(embed(ids, 3), 1, paste, collapse = " ")
  unseen <- function(ids) mean(!triples(ids) %in% triples(run$ids + 1))
  set.seed(1)
  beats("unseen triples", unseen(run$written), "shuffled", unseen(sample(run$written)), 0.3)
}

judges <- list(
  "basics" = function(run) {
    stopifnot(
      near(as.array(run$mixed), 10 - (run$m + 4) / 2),
      near(as.array(run$product), run$m %*% t(run$m)),
      near(as.array(run$last.two), run$m[, 2:3]),
      near(as.array(run$restored$second), as.array(run$mixed)),
      identical(run$draw, run$same.draw), abs(mean(run$draw) - 3) < 0.2,
      abs(sd(run$draw) - 2) < 0.2, near(run$shapes$arg.shapes$fc1_weight, c(4, 16))
    )
    beats_majority(run$pred.label, run$species, 0.1)
  },
  "boston-regression" = function(run) {
    linear <- rmse(linear_predictions(run), run$test.y)
    beats("rmse", rmse(run$preds, run$test.y), "lm", linear, 0.9)
    stopifnot(near(run$maes, rep(mean(abs(run$preds - run$test.y)), 2)))
  },
  "callbacks" = function(run) {
    observed <- run$y[run$held]
    beats("rmse", rmse(run$preds, observed), "lm", rmse(linear_predictions(run), observed), 1.05)
    weights <- function(model) unlist(lapply(model$arg.params, as.array))
    stopifnot(
      near(weights(run$resumed), weights(run$straight)),
      !near(weights(run$third), weights(run$straight)),
      length(run$logger$train) == 30, length(run$logger$eval) == 30,
      identical(which(run$errors < 8), length(run$errors)),
      near(run$errors, run$logger$eval[seq_along(run$errors)]),
      near(weights(run$early.stop), weights(run$own.stop))
    )
  },
  "char-lstm" = function(run) {
    pairs <- prop.table(table(run$x[, 1:900], run$y[, 1:900]) + 0.1, 1)
    chances <- pairs[cbind(c(run$x[, 901:1000]), c(run$y[, 901:1000])) + 1]
    beats("perplexity", tail(run$logger$eval, 1), "letter pairs", exp(-mean(log(chances))), 0.9)
    writes_like_source(run)
  },
  "char-lstm-classic" = writes_like_source,
  "custom-iterator" = function(run) {
    stopifnot(near(c(run$test.y), run$test.rows[, 1]))
    beats_majority(run$pred.label, run$test.rows[, 1], 0.2)
  },
  "custom-loss" = function(run) {
    observed <- run$y[run$held]
    pinball <- function(guess) mean((observed - guess) * (run$level - (observed < guess)))
    constant <- quantile(run$y[-run$held], run$level)
    beats("pinball loss", pinball(c(run$preds)), "constant", pinball(constant), 0.6)
    stopifnot(abs(mean(observed < c(run$preds)) - run$level) < 0.1)
  },
  "fine-tuning" = function(run) {
    first_layer <- function(model) as.array(model$arg.params$fc1_weight)
    stopifnot(identical(first_layer(run$model), first_layer(run$first)))
    beats_majority(run$pred.label, run$test.y, 0.4)
  },
  "lenet" = function(run) beats_majority(run$pred.label, run$test.y, 0.35),
  "matrix-factorisation" = function(run) {
    linear <- predict(lm(score ~ factor(user) + factor(item), run$train), run$test)
    beats("rmse", rmse(run$preds, run$test$score), "lm", rmse(linear, run$test$score), 0.25)
  },
  "sonar-mlp" = function(run) beats_majority(run$pred.label, run$test.y, 0.6)
)

# The script's variables, or an error with the end of what it printed.
run_script <- function(path) {
  lines <- readLines(path)
  stopifnot(lines[1] == "library(mxnet)")
  folder <- tempfile()
  dir.create(folder)
  previous <- setwd(folder)
  on.exit(setwd(previous))
  writeLines(c("library(tnr)", lines[-1]), "script.R")
  arguments <- c("--no-echo", "--no-restore", "--save", "--file=script.R")
  status <- system2(file.path(R.home("bin"), "R"), arguments, stdout = "log", stderr = "log")
  if (status != 0) stop(paste(tail(readLines("log"), 8), collapse = "\n"), call. = FALSE)
  run <- new.env()
  load(".RData", run)
  run
}

library(tnr)
paths <- list.files("tests/mxnet/scripts", full.names = TRUE)
names(paths) <- tools::file_path_sans_ext(basename(paths))
stopifnot(setequal(names(paths), names(judges)))
chosen <- grep(c(commandArgs(TRUE), "")[1], names(paths), value = TRUE)
passed <- vapply(chosen, function(name) {
  cat(name, "\n")
  problem <- try(judges[[name]](run_script(paths[[name]])), silent = TRUE)
  if (inherits(problem, "try-error")) cat("  FAILED:", problem)
  !inherits(problem, "try-error")
}, NA)
cat(sum(passed), "scripts passed,", sum(!passed), "failed\n")
if (!length(passed) || !all(passed)) quit(status = 1)
