# The default model's error on tables, beside ranger's with its defaults.

# Each is a package, a data set, its outcome, and any columns that give the outcome away.
table_groups <- list(
  reference = list(
    c("modeldata", "credit_data", "Status"), c("modeldata", "mlc_churn", "churn"),
    c("kernlab", "spam", "type"), c("mlbench", "Vehicle", "Class"),
    c("mlbench", "Satellite", "classes"), c("MASS", "Boston", "medv"),
    c("modeldata", "concrete", "compressive_strength"), c("ggplot2", "diamonds", "price")
  ),
  further = list(
    c("kernlab", "musk", "Class"), c("datasets", "quakes", "depth"),
    c("ggplot2", "txhousing", "median", "volume"), c("AER", "CPS1988", "wage"),
    c("AER", "HousePrices", "price"), c("AER", "HMDA", "deny"), c("carData", "Chile", "vote"),
    c("carData", "SLID", "wages")
  )
)

load_table <- function(entry) {
  found <- new.env()
  utils::data(list = entry[2], package = entry[1], envir = found)
  d <- as.data.frame(found[[entry[2]]])
  d[!is.na(d[[entry[3]]]), setdiff(names(d), entry[-(1:3)])]
}

# ranger takes no missing values, so it gets the training median or mode.
filled_from <- function(d, training) {
  d[] <- Map(function(column, known) {
    usual <- if (is.numeric(known)) stats::median(known, TRUE) else names(which.max(table(known)))
    replace(column, is.na(column), usual)
  }, d, training)
  d
}

error_of <- function(predicted, y) {
  if (is.factor(y)) mean(predicted != y) else sqrt(mean((predicted - y)^2))
}

# A forest can give a probability of 0, so both are held above one in a thousand.
log_loss_of <- function(probabilities, y) {
  -mean(log(pmax(probabilities[cbind(seq_along(y), match(y, colnames(probabilities)))], 1e-3)))
}

score_tnr <- function(formula, training, test, y) {
  seconds <- system.time(fit <- tnr::tnr_fit(formula, training))[["elapsed"]]
  log_loss <- if (is.factor(y)) log_loss_of(predict(fit, test, type = "prob"), y) else NA
  c(error = error_of(predict(fit, test), y), log_loss = log_loss, seconds = seconds)
}

score_ranger <- function(formula, training, test, y) {
  test <- filled_from(test, training)
  training <- filled_from(training, training)
  grow <- function(...) {
    ranger::ranger(formula, training, seed = 1, num.threads = 2, verbose = FALSE, ...)
  }
  seconds <- system.time(forest <- grow())[["elapsed"]]
  log_loss <- NA
  if (is.factor(y)) log_loss <- log_loss_of(predict(grow(probability = TRUE), test)$predictions, y)
  c(error = error_of(predict(forest, test)$predictions, y), log_loss = log_loss, seconds = seconds)
}

compare_table <- function(entry) {
  d <- load_table(entry)
  formula <- stats::reformulate(".", entry[3])
  set.seed(1)
  test <- sample(nrow(d), nrow(d) %/% 5)
  own <- score_tnr(formula, d[-test, ], d[test, ], d[test, entry[3]])
  peer <- score_ranger(formula, d[-test, ], d[test, ], d[test, entry[3]])
  ratio <- own[["error"]] / peer[["error"]]
  cat(sprintf(
    "%-12s %9.4g %9.4g %6.2f %8.3f %8.3f %7.1f %7.1f\n", entry[2], own[["error"]], peer[["error"]],
    ratio, own[["log_loss"]], peer[["log_loss"]], own[["seconds"]], peer[["seconds"]]
  ))
  ratio
}

tnr::tnr_threads(2)
cat("The ratio is tnr's error over ranger's: below 1, tnr is better. Both have 2 threads.\n")
for (group in names(table_groups)) {
  cat(sprintf("\n%-12s %19s %6s %17s %15s\n", group, "error", "", "log loss", "seconds"))
  cat(sprintf(
    "%-12s %9s %9s %6s %8s %8s %7s %7s\n",
    "", "tnr", "ranger", "ratio", "tnr", "ranger", "tnr", "ranger"
  ))
  ratios <- vapply(table_groups[[group]], compare_table, 0)
  cat(sprintf("Geometric mean %.3f, largest %.2f\n", exp(mean(log(ratios))), max(ratios)))
}
