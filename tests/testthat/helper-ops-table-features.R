# Rows of op_table() for the operators that read a table's columns.

table_feature_rows <- function() {
  waves <- list(normal_array(11, 2), normal_array(2, 4), normal_array(2, 4), normal_array(2, 4, 3))
  angles <- function(x, frequency, phase, j) t(outer(frequency[j, ], x[, j]) + phase[j, ])
  periodic <- function(x, frequency, phase, w) {
    y <- array(0, c(dim(x), 3))
    for (j in 1:2) y[, j, ] <- cos(angles(x, frequency, phase, j)) %*% w[j, , ]
    y
  }
  periodic_grad <- function(dy, ...) {
    given <- list(...)
    lapply(2:4, function(i) {
      objective <- function(moved) sum(dy * do.call(periodic, replace(given, i, list(moved))))
      finite_gradient(objective, given[[i]])
    })
  }
  dy <- normal_array(11, 2, 3)
  indicators <- function(x) 1 * (outer(x[, 1], 1:4, "==") | outer(x[, 2], 1:4, "=="))
  list(
    op_row("periodic", waves, periodic),
    op_row("periodic_grad", c(list(dy), waves), periodic_grad, tolerance = 1e-6),
    op_row("indicators", codes(c(6, 2), 5), indicators, levels = 4)
  )
}
