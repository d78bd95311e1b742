# The loop over epochs. The steps themselves run in the engine.

# How long the engine trains before R updates the progress bar and looks at the loss.
seconds_between_reports <- 0.2

train_network <- function(fit, data, verbose) {
  run <- start_run(fit, data)
  on.exit(engine_release(run$trainer))
  last_fit$fit <- NULL
  progress <- start_progress(verbose, fit$settings$epochs, run$steps)
  on.exit(progress$close(), add = TRUE)
  withCallingHandlers(
    {
      ending <- run_epochs(run, progress)
      last_fit$fit <- finish_run(run, ending)
    },
    interrupt = function(condition) {
      progress$close()
      keep_interrupted(run)
    }
  )
  progress$report(last_fit$fit)
  last_fit$fit
}

# The changing state of a fit in training. `records` has each finished epoch's row of the history,
# `best` the epoch with the lowest validation loss, with its weights, and `loss` the latest seen.
start_run <- function(fit, data) {
  model <- engine_model(fit)
  outcome <- outcome_symbol(fit$outcome)
  measures <- measure_symbols(fit$settings, fit$outcome, model$outputs[[1]], outcome)
  model$inputs <- c(model$inputs, list(outcome))
  model$outputs <- unname(measures)
  trainer <- engine_trainer(
    model, list(model$values), c(optimizer_rule(fit$settings$optimizer), clip = Inf),
    fit$settings$batch_size, random_seed(), fit$device
  )
  list2env(parent = emptyenv(), list(
    fit = fit, trainer = trainer, training = data$training,
    steps = engine_steps_per_epoch(trainer, data$rows[["training"]]),
    validation = data$validation, measures = names(measures), records = list(), best = NULL,
    loss = NA_real_
  ))
}

# Returns why training ended.
run_epochs <- function(run, progress) {
  settings <- run$fit$settings
  for (epoch in seq_len(settings$epochs)) {
    rates <- epoch_rates(settings, epoch, run$steps)
    means <- train_epoch(run, epoch, rates, progress)
    validation_means <- if (!is.null(run$validation)) validate_epoch(run, epoch)
    suspendInterrupts({
      finish <- function(means) {
        if (length(means)) finish_measures(settings, run$fit$outcome, setNames(means, run$measures))
      }
      run$records[[epoch]] <- c(finish(means), finish(validation_means), sum(rates) / length(rates))
      if (!is.null(validation_means)) remember_if_best(run, epoch, validation_means[1])
    })
    waited <- if (is.null(run$best)) 0 else epoch - run$best$epoch
    if (waited >= settings$patience && epoch < settings$epochs) {
      return("patience")
    }
  }
  "epochs"
}

train_epoch <- function(run, epoch, rates, progress) {
  engine_start_epoch(run$trainer, run$training, list(sample.int(run$fit$rows[["training"]])), rates)
  repeat {
    state <- engine_advance(run$trainer, seconds_between_reports)
    if (length(state$means[[1]]) > 0) {
      run$loss <- state$means[[1]][1]
      if (!is.finite(run$loss)) stop_diverged(run$fit, epoch, "The loss")
    }
    progress$update(epoch, state$steps, run$loss)
    if (state$steps == run$steps) {
      return(state$means[[1]])
    }
  }
}

validate_epoch <- function(run, epoch) {
  means <- engine_evaluate(run$trainer, run$validation, list(NULL))[[1]]
  if (!is.finite(means[1])) stop_diverged(run$fit, epoch, "The validation loss")
  means
}

remember_if_best <- function(run, epoch, loss) {
  if (is.null(run$best) || loss < run$best$loss) {
    run$best <- list(epoch = epoch, loss = loss, weights = engine_weights(run$trainer))
  }
}

finish_run <- function(run, ending) {
  fit <- run$fit
  fit$ending <- ending
  kept <- run$best
  if (is.null(kept)) {
    kept <- list(epoch = length(run$records), weights = engine_weights(run$trainer))
  }
  fit$weights[] <- lapply(kept$weights, engine_array)
  if (!is.finite(sum(vapply(fit$weights, sum, 0)))) stop_diverged(fit, kept$epoch, "A weight")
  fit$epoch <- kept$epoch
  fit$history <- history_frame(run)
  fit
}

history_frame <- function(run) {
  measures <- measure_names(run$fit$settings, run$fit$outcome)
  validated <- if (!is.null(run$validation)) paste0("validation_", measures)
  columns <- c(measures, validated, "lr")
  values <- matrix(as.double(unlist(run$records)), ncol = length(columns), byrow = TRUE)
  data.frame(epoch = seq_along(run$records), `colnames<-`(values, columns))
}

# Runs while the interrupt is on its way to the caller, and leaves it to go on.
keep_interrupted <- function(run) {
  last_fit$fit <- tryCatch(finish_run(run, "interrupt"), tnr_error_diverged = function(e) NULL)
  if (!is.null(last_fit$fit)) {
    message(
      "Interrupted after ", count_of(length(run$records), "whole epoch"),
      ". tnr_last_fit() gives the model so far."
    )
  }
}

stop_diverged <- function(fit, epoch, what) {
  optimizer <- fit$settings$optimizer
  lower <- sprintf("tnr_%s(lr = %g)", optimizer$kind, min(optimizer$lr / 10, 0.01))
  stop_tnr(
    "diverged", what, " became NaN or infinite in epoch ", epoch, ".",
    fix = c(
      paste0("Lower the learning rate, for example with `optimizer = ", lower, "`."),
      if (is.null(fit$predictors$scale)) "Large numbers need scaling: try `scale = \"auto\"`.",
      if (any(node_ops(fit$graph) %in% c("log", "log1p", "sqrt", "power", "divide", "exp"))) {
        "Check that the network's own arithmetic, such as log() or division, stays in its range."
      }
    ),
    fields = list(epoch = epoch)
  )
}
