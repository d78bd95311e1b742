# Checks a network against the data, before any training.

# The graph of the network that `model` asks for.
prepare_network <- function(model, data) {
  if (is.null(model)) model <- function(x) default_network(x, data$outcome$width)
  if (is.function(model)) model <- model(tnr_input(data$predictors$shape))
  if (!inherits(model, "tnr_symbol")) {
    stop_argument("model", "a network built from tnr_input(), or a function that builds one", model)
  }
  graph <- engine_graph(list(model))
  check_distinct_names(given_names(graph))
  check_network_input(graph, data$predictors)
  check_network_output(graph, data$outcome)
  if (!"weight" %in% node_ops(graph)) {
    stop_tnr("argument", "`model` has no weights to learn.", fix = "End it with tnr_dense().")
  }
  if (data$outcome$kind == "classes") without_final_softmax(graph) else graph
}

check_network_input <- function(graph, predictors) {
  inputs <- graph$nodes[node_ops(graph) == "input"]
  if (length(inputs) != 1) {
    stop_tnr(
      "argument", "`model` must have one input, but it has ", length(inputs), ".",
      fix = "Call tnr_input() once, and start every branch from its result."
    )
  }
  taken <- as.double(inputs[[1]]$shape[-1])
  given <- as.double(predictors$shape)
  if (identical(taken, given)) {
    return(invisible())
  }
  fix <- paste0("Start the network with tnr_input(", describe_value(given), ").")
  if (identical(taken, c(given, 1)) && predictors$kind == "array") {
    fix <- "Give `x` an axis for its one channel: dim(x) <- c(dim(x), 1)."
  }
  encoded <- predictors$kind == "table" && !all(holds_numbers(predictors$encodings))
  stop_tnr(
    "shape", "The network takes ", describe_shape(c(NA, taken)), ", but the predictors are ",
    describe_shape(c(NA, given)), if (encoded) ", with a column for each level of a factor", ".",
    fix = fix
  )
}

check_network_output <- function(graph, outcome) {
  shape <- graph$nodes[[graph$outputs$nodes]]$shape
  if (identical(as.double(shape), c(NA, as.double(outcome$width)))) {
    return(invisible())
  }
  layers <- layer_table(graph)
  has_rows <- length(shape) == 2 && is.na(shape[1]) && !is.na(shape[2])
  needed <- if (outcome$kind == "classes") {
    count_of(outcome$width, "class", "classes")
  } else {
    count_of(outcome$width, "column")
  }
  stop_tnr(
    "shape", "The last layer, `", layers$name[nrow(layers)], "`, gives ",
    if (has_rows) count_of(shape[2], "output") else describe_shape(shape), ", but the outcome has ",
    needed, ".",
    fix = paste0(
      "End the network with ", if (length(shape) > 2) "tnr_flatten() and ", "tnr_dense(",
      outcome$width, ")."
    )
  )
}

# The loss applies a softmax. Where the network ends in one too, its logarithm takes its place,
# which gives the same probabilities as the user's softmax alone.
without_final_softmax <- function(graph) {
  last <- graph$outputs$nodes
  while (graph$nodes[[last]]$op == "layer") last <- graph$nodes[[last]]$inputs
  if (graph$nodes[[last]]$op == "softmax") graph$nodes[[last]]$op <- "log_softmax"
  graph
}

# Floating-point operations in the products and convolutions of one observation's forward pass.
operations_per_row <- function(graph) {
  total <- 0
  for (node in graph$nodes) {
    if (node$op %in% c("linear", "conv", "matrix_product")) {
      weights <- graph$nodes[[node$inputs[2]]]$shape
      total <- total + 2 * prod(node$shape, weights[-length(weights)], na.rm = TRUE)
    }
  }
  total
}
