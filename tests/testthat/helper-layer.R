# Running and training a network's graph directly, with given weights.

graph_of <- function(net) engine_graph(list(net))

random_weights <- function(graph) {
  lapply(weight_nodes(graph), function(node) {
    values <- random_array(node$shape) / 2
    if (node$attrs$name == "variance") exp(values) else values
  })
}

# `data` has an R array for each input.
layer_input_tensors <- function(model, data) {
  Map(\(x, input) engine_observations(x, dtype = engine_info(input)$dtype), data, model$inputs)
}

run_graph <- function(graph, data, weights) {
  model <- c(engine_symbols(graph), list(values = weights))
  predictor <- engine_predictor(model, "cpu")
  on.exit(engine_release(predictor))
  engine_array(engine_predict(predictor, layer_input_tensors(model, data), NROW(data[[1]]))[[1]])
}

# The weights after one full-batch step of descent, at rate 1, on each row's sum of squares.
after_one_step <- function(graph, data, weights) {
  model <- c(engine_symbols(graph), list(values = weights))
  model$outputs <- list(tnr_sum(model$outputs[[1]]^2, axes = 2))
  rule <- list(kind = "sgd", beta1 = 0, beta2 = 0, epsilon = 0, l2 = 0, decay = 0, clip = Inf)
  trainer <- engine_trainer(model, list(weights), rule, NROW(data[[1]]), 1, "cpu")
  on.exit(engine_release(trainer))
  engine_start_epoch(trainer, layer_input_tensors(model, data), list(NULL), 1)
  engine_advance(trainer, 60)
  stats::setNames(lapply(engine_weights(trainer), engine_array), weight_names(graph))
}
