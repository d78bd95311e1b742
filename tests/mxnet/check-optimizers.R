# Compares each optimizer with MXNet's update operator, over twelve steps with seeded random
# settings. TNR_SEED gives other trials.
library(tnr)
set.seed(as.integer(Sys.getenv("TNR_SEED", "1")))

share <- function() runif(1, 0.5, 0.99)
perhaps <- function(value, otherwise) if (runif(1) < 0.6) value else otherwise

draw_trial <- function(name) {
  epsilon <- 10^-runif(1, 3, 8)
  settings <- switch(name,
    sgd = ,
    nag = list(momentum = perhaps(share(), 0)),
    adam = list(beta1 = share(), beta2 = share(), epsilon = epsilon),
    rmsprop = list(centered = runif(1) < 0.5, gamma1 = share(), gamma2 = share(), epsilon = 1e-4),
    adagrad = list(epsilon = epsilon),
    adadelta = list(rho = share(), epsilon = epsilon)
  )
  if (name != "adadelta") settings$learning.rate <- runif(1, 0.01, 0.2)
  settings$rescale.grad <- perhaps(runif(1), 1)
  settings$clip_gradient <- perhaps(runif(1, 0.1, 1), -1)
  # The R package wrote out nag itself. The operator agrees with it only without decay, and at a
  # steady rate.
  settings$wd <- if (name == "nag") 0 else perhaps(runif(1, 0, 0.3), 0)
  schedule <- if (name %in% c("sgd", "adam", "rmsprop")) {
    perhaps(list(step = sample(5, 1), factor = share(), stop_factor_lr = 0.008), NULL)
  }
  size <- sample(2:40, 1)
  list(
    name = name, settings = settings, schedule = schedule, weight = rnorm(size),
    grads = replicate(12, rnorm(size), simplify = FALSE)
  )
}

tnr_weights_after <- function(trial) {
  settings <- trial$settings
  if (!is.null(trial$schedule)) {
    schedule <- c(unname(trial$schedule), verbose = FALSE)
    settings$lr_scheduler <- do.call(mx.lr_scheduler.FactorScheduler, schedule)
  }
  weights <- list(mx.nd.array(trial$weight))
  update <- mx.opt.get.updater(do.call(mx.opt.create, c(trial$name, settings)), weights)
  for (grad in trial$grads) weights <- update(weights, list(mx.nd.array(grad)))
  as.vector(as.array(weights[[1]]))
}

kinds <- rep(c("sgd", "nag", "adam", "rmsprop", "adagrad", "adadelta"), each = 25)
trials <- lapply(kinds, draw_trial)
files <- c(tempfile(), tempfile())
jsonlite::write_json(trials, files[1], auto_unbox = TRUE, digits = NA, null = "null")
stopifnot(system2(Sys.getenv("TNR_PYTHON"), c("tests/mxnet/run_optimizers.py", files)) == 0)
answers <- lapply(jsonlite::read_json(files[2]), unlist)
stopifnot(lengths(answers) == lengths(lapply(trials, `[[`, "weight")))

errors <- mapply(function(trial, wanted) {
  max(abs(tnr_weights_after(trial) - wanted) / pmax(1, abs(wanted)))
}, trials, answers)
worst <- tapply(errors, kinds, max)
writeLines(sprintf("%-9s %d trials, largest difference %.1e", names(worst), table(kinds), worst))
if (!isTRUE(all(worst < 1e-4))) quit(status = 1)
