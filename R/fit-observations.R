# Observations are predictors of any kind, ready for the engine: list(count, lazy, tensors).
# tensors(rows, augment) gives a tensor for each "input" node of the fit's graph. Lazy observations
# are too large for that, and are asked for a chunk of rows at a time.

new_observations <- function(count, tensors, lazy = FALSE) {
  list(count = count, lazy = lazy, tensors = tensors)
}

# `rows` of a selection, as rows of the whole. NULL stands for all, in both.
within_rows <- function(selection, rows) {
  if (is.null(rows)) selection else if (is.null(selection)) rows else selection[rows]
}

# The `selection` of rows of a numeric array that is not yet scaled.
array_observations <- function(spec, x, selection) {
  force(spec)
  new_observations(
    if (is.null(selection)) nrow(x) else length(selection),
    function(rows = NULL, augment = FALSE) {
      list(engine_observations(x, within_rows(selection, rows), spec[["center"]], spec[["scale"]]))
    }
  )
}

# New predictors, encoded as `spec` says. `rows` are those wanted, or NULL for all.
observe <- function(spec, x, what, rows = NULL) {
  array_observations(spec, encode_predictors(spec, x, what), rows)
}

# How many numbers one observation holds.
observation_size <- function(spec) {
  if (spec$kind == "several") sum(vapply(spec$inputs, observation_size, 0)) else prod(spec$shape)
}

# The outcome that `x` carries with it, or NULL.
own_outcome <- function(x) if (inherits(x, "tnr_images")) labels(x)
