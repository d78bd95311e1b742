# Plain R versions of the operators that base R lacks. Positions count from 0 where the engine's do.

# Applies `f` to each line of `x` along `axis`.
each_line <- function(x, axis, f, ...) {
  others <- seq_along(dim(x))[-axis]
  aperm(apply(x, others, f, ...), order(c(axis, others)))
}

all_cells <- function(shape) arrayInd(seq_len(prod(shape)), shape)

# The cells of the source that the cells of `index` name along `axis`.
named_cells <- function(index, axis) {
  cells <- all_cells(dim(index))
  cells[, axis] <- index + 1
  cells
}

loop_scatter <- function(x, index, values, axis, add = FALSE) {
  cells <- named_cells(index, axis)
  for (i in seq_along(index)) {
    cell <- cells[i, , drop = FALSE]
    x[cell] <- values[i] + if (add) x[cell] else 0
  }
  x
}

# Applies `f` to each matrix of batches whose first axis counts the matrices.
each_matrix <- function(f, ...) {
  results <- lapply(seq_len(nrow(..1)), function(i) {
    do.call(f, lapply(list(...), function(batch) batch[i, , ]))
  })
  aperm(simplify2array(results), c(3, 1, 2))
}

# (n, space.., c) -> (n, places.., taps, c), with the last axis of the window running fastest.
loop_unfold <- function(x, size, stride = 1, dilation = 1, before = 0, after = 0, fill = 0, ...) {
  shape <- dim(x)
  space <- shape[-c(1, length(shape))]
  places <- (space + before + after - (size - 1) * dilation - 1) %/% stride + 1
  taps <- all_cells(rev(size))[, rev(seq_along(size)), drop = FALSE]
  y <- array(fill, c(shape[1], places, nrow(taps), shape[length(shape)]))
  cells <- all_cells(dim(y))
  for (i in seq_along(y)) {
    cell <- cells[i, ]
    tap <- taps[cell[length(shape)], ]
    at <- (cell[1 + seq_along(space)] - 1) * stride + (tap - 1) * dilation - before + 1
    if (all(at >= 1 & at <= space)) y[i] <- x[rbind(c(cell[1], at, cell[length(cell)]))]
  }
  y
}

loop_conv <- function(x, w, bias = NULL, groups = 1, relu = FALSE, ...) {
  rank <- length(dim(w)) - 2
  depth <- dim(w)[rank + 1]
  filters <- dim(w)[rank + 2]
  taps <- loop_unfold(x, dim(w)[seq_len(rank)], ...)
  leading <- dim(taps)[seq_len(rank + 1)]
  dim(taps) <- c(prod(leading), dim(taps)[rank + 2:3])
  w <- array(aperm(w, c(rank:1, rank + 1:2)), c(ncol(taps), depth, filters))
  y <- matrix(0, nrow(taps), filters)
  for (filter in seq_len(filters)) {
    channels <- (filter - 1) %/% (filters / groups) * depth + seq_len(depth)
    for (row in seq_len(nrow(y))) {
      y[row, filter] <- sum(taps[row, , channels] * w[, , filter], bias[filter])
    }
  }
  array(if (relu) pmax(y, 0) else y, c(leading, filters))
}

loop_pool <- function(x, f, ...) {
  taps <- loop_unfold(x, ..., fill = NA)
  apply(taps, seq_along(dim(taps))[-length(dim(x))], f, na.rm = TRUE)
}

# The statistics come back with their reduced axes kept.
loop_normalize <- function(x, scale, shift, per_row = FALSE, relu = FALSE, epsilon = 1e-5) {
  last <- length(dim(x))
  margin <- if (per_row) seq_len(last - 1) else last
  average <- apply(x, margin, mean)
  variance <- apply(x, margin, function(group) mean((group - mean(group))^2))
  y <- sweep(sweep(x, margin, average), margin, sqrt(variance + epsilon), "/")
  y <- sweep(sweep(y, last, scale, "*"), last, shift, "+")
  kept <- replace(dim(x), -margin, 1)
  list(if (relu) pmax(y, 0) else y, array(average, kept), array(variance, kept))
}

softmax_of <- function(x) exp(x) / sum(exp(x))

# What a backward operator must give: the gradient of `f` at `x`, when `slope` flows into it.
pulled_back <- function(f, x, slope) finite_gradient(function(x) sum(f(x) * slope), x, step = 1e-4)
