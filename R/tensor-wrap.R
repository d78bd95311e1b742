# Some base functions copy all of a tensor's attributes, class included, to a result that no tensor
# can hold: fft() gives complex numbers, and formatC() text. R has no hook that prevents it. So each
# method for tensors first looks for such a stray result, and treats it as the R array that it is.
# This file must be loaded after those that define the methods.

is_stray <- function(x) !is.integer(x) && !is.logical(x) && !is.double(x) && is_value(x)

as_plain <- function(x) {
  if (!is_stray(x)) {
    return(if (is_value(x)) engine_array(x) else x)
  }
  attributes(x)[c("class", "dtype", "device")] <- NULL
  asS4(x, FALSE)
}

# Calls `generic` with the arguments of the method that asks, as R arrays.
call_on_plain <- function(generic) {
  frame <- parent.frame()
  formal_names <- names(formals(sys.function(sys.parent())))
  if (formal_names[1] == "...") {
    return(do.call(generic, lapply(supplied_arguments(frame, formal_names), as_plain)))
  }
  # The dots go on as they are, since an index among them may be empty.
  arguments <- lapply(supplied_arguments(frame, setdiff(formal_names, "...")), as_plain)
  names(arguments)[1] <- ""
  dots <- if ("..." %in% formal_names) quote(...)
  eval(as.call(c(as.name(generic), arguments[1], dots, arguments[-1])), frame)
}

# The test is written into the method, since a call would slow each small operation.
with_stray_check <- function(method, generic, test = NULL) {
  first <- names(formals(method))[1]
  x <- if (first == "...") quote(..1) else as.name(first)
  if (is.null(test)) test <- bquote(!is.double(.(x)) && is_stray(.(x)))
  body(method) <- bquote({
    if (.(test)) {
      return(call_on_plain(.(generic)))
    }
    .(body(method))
  })
  method
}

local({
  add_check <- function(name, ...) assign(name, with_stray_check(get(name), ...), topenv())
  suffix <- "[.]tnr_(tensor|value)$"
  groups <- c("Math.tnr_value", "Summary.tnr_value", "summarise_tensor")
  for (name in groups) add_check(name, quote(.Generic))
  for (name in setdiff(ls(topenv(), pattern = suffix), c(groups, "Ops.tnr_value"))) {
    add_check(name, sub(suffix, "", name))
  }
  add_check("matrix_product", "%*%", quote(is.complex(x) || is.complex(y)))
  add_check("Ops.tnr_value", quote(.Generic), quote(
    is.complex(e1) || is.character(e1) && is_stray(e1) || !missing(e2) && is.complex(e2)
  ))
})

# R 4.2 dispatches `%*%` through S4 alone, for which the engine marks each value as an S4 object.
#' @exportMethod "%*%"
setMethod("%*%", c("tnr_value", "ANY"), matrix_product)
setMethod("%*%", c("ANY", "tnr_value"), matrix_product)
setMethod("%*%", c("tnr_value", "tnr_value"), matrix_product)

# R looks for an S4 method of such an object first, and takes twice as long where it finds none.
setMethod("Ops", c("tnr_value", "tnr_value"), Ops.tnr_value)
setMethod("Ops", c("tnr_value", "numeric"), Ops.tnr_value)
setMethod("Ops", c("numeric", "tnr_value"), Ops.tnr_value)
setMethod("Ops", c("tnr_value", "missing"), Ops.tnr_value)
