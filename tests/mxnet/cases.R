# What the files cases-*.R are written with. Shapes and tuples are in MXNet's order.

cases <- list()

# `draw()` gives a random trial(), and is called `times` times. `op` may name several operators.
# * Outputs, gradients and next auxiliary states may differ by `tolerance` * (1 + |MXNet's|).
# * With `backward = FALSE` only the forward pass is compared.
# * `summary(numbers)` is compared in place of each array, for results that are random.
# * With `refused = TRUE`, both MXNet and tnr must raise an error.
case <- function(op, draw, times = 6, tolerance = 1e-4, backward = TRUE, summary = identity,
                 refused = FALSE) {
  settings <- list(
    draw = draw, times = times, tolerance = tolerance, backward = backward, summary = summary,
    refused = refused
  )
  cases <<- c(cases, lapply(op, function(op) c(list(op = op), settings)))
}

# `...` are the inputs and then the auxiliary states, in order. NULL ones are left out.
# * An attribute is a string, flag, number or tuple; use tuple() where it may have one element.
#   NULL leaves it out.
# * `fixed` names or numbers the inputs whose gradients are not compared.
# * Without `is_train` there is no backward pass.
# * Output k gets the gradient cos(k + 1.7 * (0, 1, ..)) from above, or 1 with `head = TRUE`.
# * `types` are those of MXNet's inputs, for an operator that insists on integers.
# * With `first_output`, MXNet's other outputs are left out.
trial <- function(..., attrs = list(), is_train = TRUE, fixed = NULL, head = FALSE,
                  types = "float32", first_output = FALSE) {
  inputs <- Filter(Negate(is.null), list(...))
  list(
    inputs = inputs, attrs = vapply(Filter(Negate(is.null), attrs), attribute_text, ""),
    is_train = is_train, head = head, types = I(rep_len(types, length(inputs))),
    first_output = first_output,
    free = !seq_along(inputs) %in% if (is.character(fixed)) match(fixed, names(inputs)) else fixed
  )
}

attribute_text <- function(value) {
  if (is.logical(value) && length(value) == 1) {
    return(if (value) "True" else "False")
  }
  if (length(value) == 1) as.character(value) else tuple(value)
}

tuple <- function(x) {
  paste0("(", paste(ifelse(is.na(x), "None", x), collapse = ", "), if (length(x) == 1) ",", ")")
}

# An input whose `values` are in row-major order.
filled <- function(shape, values) list(shape = shape, values = rep_len(values, prod(shape)))

normals <- function(shape, sd = 1) filled(shape, rnorm(prod(shape), sd = sd))
uniforms <- function(shape, min = 0, max = 1) filled(shape, runif(prod(shape), min, max))
drawn_from <- function(shape, values) filled(shape, some_of(values, prod(shape), replace = TRUE))

some_of <- function(values, count, ...) values[sample.int(length(values), count, ...)]
one_of <- function(values) some_of(values, 1)[[1]]
coin <- function() runif(1) < 0.5
maybe <- function(value) if (coin()) value
any_shape <- function(rank = 1:4, extents = 1:4) some_of(extents, one_of(rank), replace = TRUE)

# Counted from 0, or back from -1.
any_axis <- function(shape) one_of(seq(-length(shape), length(shape) - 1))
