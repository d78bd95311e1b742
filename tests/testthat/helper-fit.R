# A short fit on every row, for tests that are not about accuracy.
quick_fit <- function(..., epochs = 2, validation = 0) {
  tnr_fit(..., epochs = epochs, validation = validation, verbose = FALSE)
}

random_array <- function(...) array(stats::rnorm(prod(...)), c(...))

rmse <- function(predicted, observed) sqrt(mean((predicted - observed)^2))

# A fit of `model` that has learned nothing: its rate is too small to move a float32 weight.
untrained_fit <- function(x, y, model, epochs = 1, ...) {
  quick_fit(x, y, model = model, optimizer = tnr_sgd(1e-30), scale = FALSE, epochs = epochs, ...)
}

# Runs `x` through `layers`, a function of the input symbol, with random weights. Returns the
# `output` as an array, and the `weights`.
run_layers <- function(x, layers) {
  model <- engine_symbols(engine_graph(list(layers(tnr_input(dim(x)[-1])))))
  model$values <- lapply(model$weights, function(weight) random_array(dim(weight)))
  predictor <- engine_predictor(model, "cpu")
  on.exit(engine_release(predictor))
  output <- engine_predict(predictor, list(engine_observations(x)), nrow(x))[[1]]
  list(output = engine_array(output), weights = model$values)
}

# The message of the error that `code` raises, which must have the class tnr_error_<kind>.
show_error <- function(code, kind) {
  writeLines(conditionMessage(testthat::expect_error(code, class = paste0("tnr_error_", kind))))
}

# Takes `steps` full-batch steps in plain R. `gradient` gives a list like `weights`. `update` takes
# one weight, its gradient, its state and the step's number, and returns list(weight, state).
train_by_hand <- function(weights, gradient, update, steps) {
  states <- lapply(weights, function(weight) list(m = 0, v = 0))
  for (step in seq_len(steps)) {
    results <- Map(update, weights, gradient(weights), states, step)
    weights <- lapply(results, `[[`, "weight")
    states <- lapply(results, `[[`, "state")
  }
  weights
}

seeded_weights <- function(...) {
  set.seed(1)
  tnr_weights(quick_fit(...))
}

seeded_fit <- function(seed) {
  set.seed(seed)
  quick_fit(Species ~ ., iris, epochs = 5, validation = 0.2)
}

# The same start, untrained and after `steps` full-batch steps.
before_and_after <- function(x, y, model, optimizer, steps, ...) {
  set.seed(1)
  before <- untrained_fit(x, y, model, batch_size = nrow(x), ...)
  set.seed(1)
  after <- quick_fit(
    x, y,
    model = model, optimizer = optimizer, epochs = steps, batch_size = nrow(x), scale = FALSE, ...
  )
  list(start = tnr_weights(before), fit = after)
}
