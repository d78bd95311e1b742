# Usage: Rscript sweep.R [SEED]
# Times networks of awkward sizes, drawn at random, beside PyTorch. Each ends on a ragged batch.

source("measure.R")

between <- function(least, most) round(exp(stats::runif(1, log(least), log(most))))
odd <- function(least, most) 2 * (between(least, most) %/% 2) + 1
one_of <- function(...) list(...)[[sample.int(...length(), 1)]]
layer <- function(kind, ...) list(kind = kind, ...)
conv <- function(filters, kernel, ...) {
  layer("conv", filters = filters, kernel = kernel, padding = "same", ...)
}

# Each gives the shape of an observation, a batch size, a number of whole batches, and layers.
families <- list(
  dense = function() {
    hidden <- function() {
      layer("dense", units = odd(50, 900), activation = one_of("relu", "tanh", "gelu"))
    }
    list(odd(10, 700), odd(8, 300), 40, list(hidden(), layer("dropout", rate = 0.1), hidden()))
  },
  conv = function() {
    list(c(odd(17, 40), odd(17, 40), one_of(1, 3, 5)), odd(16, 64), 8, list(
      conv(odd(10, 50), one_of(3, 5), activation = "relu"), layer("pool", size = 2),
      conv(odd(20, 90), 3), layer("batch_norm", activation = "relu"), layer("flatten")
    ))
  },
  strided = function() {
    list(c(odd(33, 70), odd(33, 70), 3), odd(8, 48), 8, list(
      conv(odd(15, 40), one_of(3, 5, 7), stride = 2, activation = "relu"),
      conv(odd(30, 80), 3, stride = one_of(2, 3), activation = "relu"),
      conv(odd(30, 120), 1, activation = "relu"), layer("global_pool")
    ))
  },
  depthwise = function() {
    channels <- odd(20, 100)
    list(c(odd(17, 40), odd(17, 40), 3), odd(8, 40), 6, list(
      conv(channels, 1, activation = "relu"),
      conv(channels, one_of(3, 5), groups = channels, stride = one_of(1, 2)),
      layer("batch_norm", activation = "relu"), conv(odd(20, 100), 1, activation = "relu"),
      layer("global_pool")
    ))
  },
  recurrent = function(kind) {
    cell <- layer(kind, units = odd(17, 300), bidirectional = one_of(TRUE, FALSE))
    list(c(odd(10, 60), odd(3, 40)), odd(8, 70), 6, list(cell))
  },
  attention = function() {
    heads <- one_of(1, 2, 3, 4)
    list(c(odd(15, 130), odd(3, 30)), odd(8, 48), 6, list(
      layer("dense", units = heads * odd(11, 48)), layer("attention", heads = heads),
      layer("layer_norm"), layer("dense", units = odd(40, 200), activation = "gelu"),
      layer("global_pool")
    ))
  }
)

draw_workload <- function(name) {
  drawn <- if (name %in% c("lstm", "gru")) families$recurrent(name) else families[[name]]()
  names(drawn) <- c("shape", "batch_size", "batches", "layers")
  list(
    rows = drawn$batches * drawn$batch_size + between(2, drawn$batch_size - 1),
    shape = I(drawn$shape), batch_size = drawn$batch_size, epochs = 5,
    layers = c(drawn$layers, list(layer("dense", units = between(2, 12))))
  )
}

describe <- function(workload) {
  sizes <- unlist(lapply(workload$layers, `[`, c("units", "filters")))
  sprintf(
    "%s; batch %d; %s", paste(workload$shape, collapse = "x"), workload$batch_size, toString(sizes)
  )
}

set.seed(as.integer(c(commandArgs(trailingOnly = TRUE), 1)[1]))
kinds <- rep(c("dense", "conv", "strided", "depthwise", "lstm", "gru", "attention"), each = 3)
sweep <- stats::setNames(lapply(kinds, draw_workload), paste(kinds, 1:3, sep = "_"))
path <- tempfile(fileext = ".json")
jsonlite::write_json(sweep, path, auto_unbox = TRUE)

ratios <- vapply(1:2, function(threads) {
  measure_peer(path, threads, has_images = TRUE)$seconds / measure_tnr(path, threads)$seconds
}, numeric(length(sweep)))
cat("The ratio is PyTorch's time over tnr's: above 1, tnr is faster.\n\n")
cat(sprintf("%-12s %8s %9s  %s\n", "network", "1 thread", "2 threads", "input; batch; widths"))
cat(sprintf(
  "%-12s %8.2f %9.2f  %s\n", names(sweep), ratios[, 1], ratios[, 2], vapply(sweep, describe, "")
), sep = "")
cat(sprintf("Geometric mean %.2f, lowest %.2f\n", exp(mean(log(ratios))), min(ratios)))
