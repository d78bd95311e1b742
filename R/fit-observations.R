# Observations are predictors of any kind, ready for the engine: list(count, lazy, tensors).
# tensors(rows, augment) gives a tensor for each "input" node of the fit's graph. Lazy observations
# are too large for that, or vary, and are asked for a chunk of rows at a time.
#
# Those for prediction may also have `steps`: for each input NULL, or the number of steps that each
# row takes. Rows that are asked for together must agree in it. Images have their `stores`.

most_eager_values <- 2^24

new_observations <- function(count, tensors, lazy = FALSE, steps = list(NULL)) {
  list(count = count, lazy = lazy, tensors = tensors, steps = steps)
}

# `rows` of a selection, as rows of the whole. NULL stands for all, in both.
within_rows <- function(selection, rows) {
  if (is.null(rows)) selection else if (is.null(selection)) rows else selection[rows]
}

# The `selection` of rows of a numeric array that is not yet scaled.
array_observations <- function(spec, x, selection) {
  count <- if (is.null(selection)) nrow(x) else length(selection)
  tensors <- function(rows = NULL, augment = FALSE) {
    list(engine_observations(x, within_rows(selection, rows), spec[["center"]], spec[["scale"]]))
  }
  steps <- if (dim(x)[2] != spec$shape[1]) rep(dim(x)[2], count)
  new_observations(count, tensors, steps = list(steps))
}

# New predictors, encoded as `spec` says. `rows` are those wanted, or NULL for all. Data to train or
# validate on are `strict`: they suit the fit's own graph, and every image has been tried.
observe <- function(spec, x, what, rows = NULL, strict = TRUE) {
  are_files <- if (inherits(x, "tnr_images")) {
    spec$kind != "table"
  } else {
    spec$kind == "images" && is.character(x)
  }
  observations <- if (spec$kind == "inputs") {
    observe_inputs(spec, x, what, rows, strict)
  } else if (spec$kind == "sequences") {
    observe_sequences(spec, x, what, rows)
  } else if (are_files) {
    observe_images(spec, x, what, rows, strict)
  } else {
    array_observations(spec, encode_predictors(spec, x, what), rows)
  }
  if (strict && length(unlist(observations$steps)) > 0) {
    stop_tnr(
      "shape", what, " has sequences of another length than the network is being trained for.",
      fix = "For lists of sequences, first fit with the most steps that any has in tnr_input()."
    )
  }
  observations
}

# How many numbers one observation holds.
observation_size <- function(spec) {
  if (spec$kind == "inputs") sum(vapply(spec$inputs, observation_size, 0)) else prod(spec$shape)
}

# A spec for each input that the user's network has.
input_specs <- function(spec) if (spec$kind == "inputs") spec$inputs else list(spec)

# The outcome that `x` carries with it, or NULL.
own_outcome <- function(x) if (inherits(x, "tnr_images")) labels(x)
