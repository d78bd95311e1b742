# The recurrent operators as loops in base R, and their rows of op_table().

cell_gates <- c(lstm = 4, gru = 3, tanh = 1, relu = 1)

# Gives the outputs and the last state.
loop_recurrent <- function(x, state, w, r, bias, r_bias, cell) {
  n <- nrow(x)
  units <- nrow(r)
  gate <- function(sums, k) sums[, (k - 1) * units + seq_len(units), drop = FALSE]
  opened <- function(sums, k) stats::plogis(gate(sums, k))
  h <- matrix(state[1, , ], n)
  memory <- if (cell == "lstm") matrix(state[2, , ], n)
  y <- array(0, c(n, ncol(x), units))
  for (step in seq_len(ncol(x))) {
    a <- matrix(x[, step, ], n) %*% w + rep(bias, each = n)
    b <- h %*% r + rep(r_bias, each = n)
    z <- a + b
    if (cell == "lstm") memory <- opened(z, 2) * memory + opened(z, 1) * tanh(gate(z, 3))
    h <- switch(cell,
      lstm = opened(z, 4) * tanh(memory),
      gru = opened(z, 2) * h + (1 - opened(z, 2)) * tanh(gate(a, 3) + opened(z, 1) * gate(b, 3)),
      tanh = tanh(z),
      relu = pmax(z, 0)
    )
    y[, step, ] <- h
  }
  list(y, aperm(array(c(h, memory), c(n, units, nrow(state))), c(3, 1, 2)))
}

# Each sequence on its own, cut to its length.
loop_recurrent_layer <- function(x, w, r, bias, r_bias, lengths = rep(ncol(x), nrow(x)), cell,
                                 reverse = FALSE, sequences = FALSE) {
  y <- array(0, c(nrow(x), ncol(x), nrow(r)))
  last <- matrix(0, nrow(x), nrow(r))
  zeros <- array(0, c(1 + (cell == "lstm"), 1, nrow(r)))
  for (i in which(lengths > 0)) {
    steps <- if (reverse) lengths[i]:1 else 1:lengths[i]
    run <- loop_recurrent(x[i, steps, , drop = FALSE], zeros, w, r, bias, r_bias, cell)
    y[i, steps, ] <- run[[1]]
    last[i, ] <- run[[2]][1, 1, ]
  }
  if (sequences) y else last
}

# x, state, w, r, bias and r_bias.
recurrent_inputs <- function(cell, n = 2, steps = 3, features = 1, units = 2) {
  sums <- cell_gates[[cell]] * units
  list(
    normal_array(n, steps, features), normal_array(1 + (cell == "lstm"), n, units),
    normal_array(features, sums) / sqrt(features), normal_array(units, sums) / sqrt(units),
    normal_array(sums) / 2, normal_array(sums) / 2
  )
}

# A memo is the back end's own, so it is compared with nothing, and comes from the forward operator.
recurrent_rows <- function() {
  forward <- function(cell) {
    run <- function(inputs) engine_apply("recurrent", inputs, list(cell = cell))[1:2]
    op_row("recurrent", recurrent_inputs(cell), loop_recurrent, cell = cell, run = run)
  }
  run_backward <- function(inputs) {
    results <- engine_apply("recurrent", inputs[-(1:2)], list(cell = "gru"))
    engine_apply("recurrent_grad", c(inputs, results[-2]), list(cell = "gru"))
  }
  backward <- function(dy, dlast, ...) {
    inputs <- list(...)
    lapply(seq_along(inputs), function(i) {
      finite_gradient(function(moved) {
        results <- do.call(loop_recurrent, c(replace(inputs, i, list(moved)), cell = "gru"))
        sum(results[[1]] * dy, results[[2]] * dlast)
      }, inputs[[i]])
    })
  }
  slopes <- list(normal_array(2, 2, 1), normal_array(1, 2, 1))
  layer <- recurrent_inputs("tanh", n = 3)[-2]
  layer_row <- function(inputs, ...) {
    op_row("recurrent_layer", inputs, loop_recurrent_layer, cell = "tanh", reverse = TRUE, ...)
  }
  c(lapply(names(cell_gates), forward), list(
    op_row(
      "recurrent_grad", c(slopes, recurrent_inputs("gru", steps = 2, units = 1)), backward,
      run = run_backward, tolerance = 1e-6
    ),
    layer_row(layer, sequences = TRUE), layer_row(c(layer, list(c(2L, 0L, 3L))))
  ))
}
