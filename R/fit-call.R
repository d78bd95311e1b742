# The arguments that only a formula's method reads.

# As in lm(), `weights` may name columns. Returns function(data) for those, and else NULL.
weights_in_data <- function(expression, columns, env) {
  used <- intersect(free_names(expression), columns)
  if (length(used) == 0) {
    return(NULL)
  }
  function(data) if (all(used %in% names(data))) evaluate_variable(expression, data, env)
}

evaluate_weights <- function(weights) {
  tryCatch(weights, error = function(e) {
    stop_tnr(
      "argument", "`weights` could not be worked out: ", conditionMessage(e),
      fix = "Give a column of `data`, or a number for each row."
    )
  })
}
