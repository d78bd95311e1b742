# The workloads as tnr networks. A layer's fields are the arguments of its tnr_<kind>() function.

read_workloads <- function(path) {
  jsonlite::read_json(path, simplifyVector = TRUE, simplifyDataFrame = FALSE)
}

workloads <- read_workloads("workloads.json")

# The symbol before the first layer, then the symbol after each.
workload_symbols <- function(workload) {
  add_layer <- function(x, layer) {
    build <- getExportedValue("tnr", paste0("tnr_", layer$kind))
    do.call(build, c(list(x), layer[names(layer) != "kind"]))
  }
  symbols <- list(tnr::tnr_input(workload$shape))
  for (layer in workload$layers) {
    symbols <- c(symbols, list(add_layer(symbols[[length(symbols)]], layer)))
  }
  symbols
}

workload_network <- function(workload) rev(workload_symbols(workload))[[1]]

# GFLOP an epoch by the direct algorithm: each product runs forwards, for its weights' gradient,
# and, in all layers but the first, for its input's gradient.
workload_gflop <- function(workload) {
  shapes <- lapply(workload_symbols(workload), function(x) dim(x)[-1])
  multiplications <- function(layer, input, output) {
    taps <- switch(layer$kind,
      dense = 1, conv = layer$kernel^(length(input) - 1), lstm = 4 * input[1], 0
    )
    from_state <- if (layer$kind == "lstm") layer$units else 0
    taps * c(input[length(input)], from_state) * prod(output)
  }
  counts <- mapply(multiplications, workload$layers, shapes[-length(shapes)], shapes[-1])
  2 * (3 * sum(counts) - counts[1, 1]) * workload$rows / 1e9
}

fit_workload <- function(workload, x, y, epochs = workload$epochs, ...) {
  network <- workload_network(workload)
  seconds <- system.time(
    fit <- tnr::tnr_fit(
      x, y,
      model = network, epochs = epochs, batch_size = workload$batch_size,
      optimizer = tnr::tnr_adam(lr = 1e-3), validation = 0, device = "cpu", verbose = FALSE, ...
    )
  )[["elapsed"]]
  list(fit = fit, seconds = seconds)
}
