#' MXNet operators on arrays
#'
#' Each MXNet operator that tnr has is a function `mx.nd.<name>()` on [NDArrays][mxnet-ndarray],
#' with each `_` of its name turned into a dot: `mx.nd.broadcast.add()`, `mx.nd.slice.axis()`. Those
#' whose names start with `_` are `mx.nd.internal.<name>()`. The general `slice` operator is
#' `mx.nd.crop()`. `apropos("^mx.nd")` lists them all.
#'
#' Give the arrays first, then the parameters, by name or in MXNet's order. An operator that takes
#' any number of arrays takes a list. Several results come as a list. `out =` names an array, or a
#' list of them, to overwrite with the result. Layers work as in prediction.
#'
#' Vectors such as `shape`, `kernel`, `begin` and `axes` are in R's order. Axis numbers are MXNet's:
#' `axis = 0` is the last R dimension. So `mx.nd.dot(a, b)` is `b %*% a`.
#'
#' Two functions are not operators. `mx.nd.internal.empty(shape, ctx)` gives zeros.
#' `mx.nd.arraypacker()` collects batches with `$push(nd)`, and joins them into an R array with
#' `$get()`.
#'
#' @aliases mx.nd.arraypacker mx.nd.internal.empty
#' @return An NDArray, or a list of them.
#' @examples
#' x <- mx.nd.array(matrix(1:6, 2))
#' mx.nd.clip(x, 2, 5)
#' mx.nd.sum(x, axis = 0)
#' mx.nd.concat(list(x, x), num_args = 2, dim = 0)
#' @name mxnet-ndarray-operators
#' @evalRd paste0("\\alias{", names(mx_array_functions), "}")
#' @exportPattern ^mx[.]nd[.]
NULL

mx_array_function_name <- function(op) {
  sprintf("mx.nd.%s", chartr("_", ".", sub("^_", "internal_", op)))
}

# The operator that each function runs. A function that is written out keeps its name.
mx_array_functions <- local({
  ops <- as.character(names(mx_operator_names))
  names(ops) <- mx_array_function_name(ops)
  ops[!duplicated(names(ops)) & !names(ops) %in% ls(topenv())]
})

list2env(envir = environment(), lapply(mx_array_functions, function(op) {
  as.function(c(alist(... = , out = NULL), bquote(mx_invoke(.(op), list(...), out))), topenv())
}))
