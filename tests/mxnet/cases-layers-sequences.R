# The recurrent layer, and padded sequences.

recurrent_trial <- function(modes, depths, is_train = TRUE, ...) {
  attrs <- list(
    state_size = one_of(1:4), num_layers = one_of(depths), bidirectional = coin(),
    mode = one_of(modes), state_outputs = coin(), ...
  )
  shape <- any_shape(3)
  units <- attrs$state_size
  directions <- 1 + attrs$bidirectional
  widths <- c(shape[3], rep(directions * units, attrs$num_layers - 1))
  gates <- switch(attrs$mode, lstm = 4, gru = 3, 1)
  state <- c(attrs$num_layers * directions, shape[2], units)
  trial(
    normals(shape), normals(directions * gates * units * sum(widths + units + 2), 0.5),
    normals(state), if (attrs$mode == "lstm") normals(state),
    attrs = attrs, is_train = is_train
  )
}

gated <- c("gru", "lstm")
plain <- c("rnn_relu", "rnn_tanh")
case("RNN", times = 20, function() recurrent_trial(gated, 1:3))
case("RNN", times = 12, function() recurrent_trial(plain, 1:2))
# From three plain layers on, MXNet's gradient of the weights is not that of its own output.
case("RNN", times = 4, backward = FALSE, function() recurrent_trial(plain, 3:4))
case("RNN", times = 12, function() recurrent_trial(c(gated, plain), 1:3, FALSE, p = maybe(0.5)))

sequence_trial <- function(axis, ...) {
  shape <- any_shape(2:4)
  counts <- if (runif(1) < 0.8) drawn_from(shape[2 - axis], seq_len(shape[axis + 1]))
  attrs <- list(use_sequence_length = !is.null(counts), axis = axis, ...)
  trial(normals(shape), counts, attrs = attrs)
}

case("SequenceLast", times = 10, function() sequence_trial(one_of(0:1)))
case("SequenceMask", times = 10, function() sequence_trial(one_of(0:1), value = maybe(-2.5)))
case("SequenceReverse", times = 10, function() sequence_trial(0))
