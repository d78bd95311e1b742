# References and rows of op_table() for the operators that sequences need.

# Attention, one query at a time.
loop_attention <- function(q, k, v, lengths = rep(ncol(q), nrow(q)), heads, causal = FALSE) {
  width <- dim(q)[3] / heads
  for (i in seq_len(nrow(q))) for (head in seq_len(heads)) for (step in seq_len(ncol(q))) {
    own <- (head - 1) * width + seq_len(width)
    seen <- seq_len(min(lengths[i], if (causal) step))
    scores <- matrix(k[i, seen, own], length(seen)) %*% q[i, step, own] / sqrt(width)
    q[i, step, own] <- softmax_of(c(scores)) %*% matrix(v[i, seen, own], length(seen))
  }
  q
}

sinusoid_table <- function(steps, features) {
  outer(seq_len(steps) - 1, seq_len(features) - 1, function(step, feature) {
    angle <- step / 1e4^(feature %/% 2 * 2 / features)
    ifelse(feature %% 2 == 0, sin(angle), cos(angle))
  })
}

# One spatial axis, uncropped.
loop_conv_transpose <- function(x, w, bias, stride) {
  y <- array(0, c(nrow(x), (ncol(x) - 1) * stride + nrow(w), ncol(w)))
  for (step in seq_len(ncol(x))) for (tap in seq_len(nrow(w))) {
    at <- (step - 1) * stride + tap
    y[, at, ] <- y[, at, ] + x[, step, ] %*% t(w[tap, , ])
  }
  sweep(y, 3, bias, "+")
}

sequence_rows <- function(x = normal_array(2, 3, 4)) {
  parts <- list(x, normal_array(2, 3, 4), normal_array(2, 3, 4))
  by_head <- function(f, shape) {
    y <- array(0, shape)
    for (i in 1:2) for (head in 1:2) y <- f(y, i, head, 2 * head - 1:0)
    y
  }
  scores <- function(a, b) {
    by_head(\(y, i, head, own) `[<-`(y, i, head, , , a[i, , own] %*% t(b[i, , own])), c(2, 2, 3, 3))
  }
  mix <- function(p, v) {
    by_head(\(y, i, head, own) `[<-`(y, i, , own, p[i, head, , ] %*% v[i, , own]), dim(v))
  }
  look_up <- function(codes, table) array(rbind(0, table)[codes + 1, ], c(dim(codes), ncol(table)))
  add_table <- function(x, table = sinusoid_table(3, 4)) sweep(x, 2:3, table[1:3, ], "+")
  spread <- list(x, normal_array(3, 2, 4), normal_array(2))
  softmax_slope <- function(slope, y) y * sweep(slope, 2, colSums(slope * y))
  wide <- normal_array(19, 2)
  list(
    op_row("embedding", list(matrix(c(0L, 3L, 1L, 3L), 2), normal_array(3, 2)), look_up),
    op_row("softmax", wide, function(x) apply(x, 2, softmax_of), axis = 1),
    op_row("softmax_grad", list(wide, cos(wide)), softmax_slope, axis = 1),
    op_row("head_scores", parts[1:2], scores, heads = 2),
    op_row("head_mix", list(normal_array(2, 2, 3, 3), x), mix),
    op_row("attention", parts, loop_attention, heads = 1, causal = TRUE),
    op_row("attention", c(parts, list(c(3L, 2L))), loop_attention, heads = 2),
    op_row("position", x, function(x) add_table(x)),
    op_row("position", list(x, normal_array(4, 4)), add_table),
    op_row("step_mask", list(x[, , 1], c(1L, 3L)), function(x, lengths) col(x) <= lengths),
    op_row(
      "conv_transpose", spread, function(x, w, bias) loop_conv_transpose(x, w, bias, 2)[, 2:7, ],
      stride = 2, before = 1
    )
  )
}
