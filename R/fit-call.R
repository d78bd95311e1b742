# The arguments that only a formula's method reads.

# As in lm(), `weights` may name columns. Returns function(data) for those, and else NULL.
weights_in_data <- function(expression, columns, env) {
  used <- intersect(variables_read(expression), columns)
  if (length(used) == 0) {
    return(NULL)
  }
  function(data) if (all(used %in% names(data))) evaluate_variable(expression, data, env)
}

# As all.vars(), but in d$w the name w is not looked up anywhere.
variables_read <- function(code) {
  if (!is.call(code)) {
    return(all.vars(code))
  }
  parts <- if (called_name(code) %in% c("$", "@")) as.list(code)[2] else as.list(code)[-1]
  unlist(lapply(parts, variables_read))
}

evaluate_weights <- function(weights) {
  tryCatch(weights, error = function(e) {
    stop_tnr(
      "argument", "`weights` could not be worked out: ", conditionMessage(e),
      fix = "Give a column of `data`, or a number for each row."
    )
  })
}
