#' MXNet arrays
#'
#' An NDArray is MXNet's kind of array. It holds single-precision numbers on the CPU or a GPU (its
#' [context][mxnet-context]). It has the same `dim` as the R array that it was made from, with the
#' samples last. MXNet's Python package lists the same dimensions in reverse order.
#'
#' You can use `+`, `-`, `*`, `/`, `^`, `%%` and comparisons on two arrays with the same `dim`, or
#' on an array and one number. Comparisons give 0 and 1. Many of
#' [R's own functions][mxnet-ndarray-base] work too, and the [operators][mxnet-ndarray-operators] do
#' the rest. You cannot index an NDArray, so convert it first, as in `as.array(x)[1, ]`.
#'
#' Unlike an R array, an NDArray is not copied when you assign it. After `b <- a`, both names refer
#' to one array, so `mx.nd.exp(a, out = a)` changes `b` too. Use `mx.nd.copyto()` to make a separate
#' copy. For new code, [tnr_tensor()] is simpler.
#'
#' @param src.array A numeric, logical or raw vector, matrix or array.
#' @param ctx A context, or `NULL` for the default.
#' @param shape The array's `dim`.
#' @param src,nd,x An NDArray. `is.mx.ndarray()` takes any object.
#' @param begin,end The part of the last dimension to take. Positions count from 0, and `end` is not
#'   included. For a matrix, `mx.nd.slice(x, 0, 2)` gives the first two columns.
#' @param e1,e2 NDArrays or single numbers.
#' @param mode,... As for the methods for R arrays.
#' @return An NDArray. `ctx()` returns its context. `as.array()` returns a numeric array, or a plain
#'   vector if the NDArray has only one dimension.
#' @examples
#' a <- mx.nd.array(matrix(1:6, 2))
#' b <- 2 * a + mx.nd.ones(c(2, 3))
#' as.array(b)
#' mx.nd.slice(b, 1, 3)
#' @name mxnet-ndarray
NULL

# `tensor` has MXNet's shape. Without `ctx` it stays on its device.
mx_ndarray <- function(tensor, ctx = NULL) {
  if (is.null(ctx)) ctx <- mx_context_of_device(engine_info(tensor)$device)
  nd <- new.env(hash = FALSE, parent = emptyenv())
  nd$context <- ctx
  nd$tensor <- mx_as_storage(tensor, ctx)
  class(nd) <- "MXNDArray"
  nd
}

mx_as_storage <- function(tensor, ctx) {
  info <- engine_info(tensor)
  device <- mx_device(ctx)
  if (info$dtype != "float32" || info$device != device) {
    tensor <- engine_tensor(tensor, "float32", device)
  }
  if (rank_of(tensor) == 0) reshape_to(tensor, 1) else tensor
}

mx_check_ndarray <- function(x, name) {
  if (!is.mx.ndarray(x)) stop_argument(name, "an NDArray", x, fix = "Make one with mx.nd.array().")
  mx_refuse_pointer(x, name)
}

# MXNet's own NDArrays were external pointers, which are empty when R reads them from a file.
mx_refuse_pointer <- function(x, name) {
  if (typeof(x) == "externalptr") {
    stop_tnr(
      "format", "`", name, "` was made by the mxnet package and saved with save() or saveRDS(), ",
      "which did not keep its numbers.",
      fix = "Load the files that mx.model.save() or mx.nd.save() wrote, or train the model again."
    )
  }
  x
}

mx_value <- function(nd, name = "x") .subset2(mx_check_ndarray(nd, name), "tensor")

# Every holder of `nd` sees the new numbers. Its shape and context stay.
mx_assign <- function(nd, tensor) {
  tensor <- mx_as_storage(tensor, ctx(nd))
  if (!identical(extents(tensor), extents(mx_value(nd)))) {
    fix <- "An array keeps its dim when it is overwritten."
    mx_stop_mismatch(extents(tensor), rev(dim(nd)), fix)
  }
  nd$tensor <- tensor
  invisible(nd)
}

# Row-major numbers are already in R's order for the reversed shape.
mx_r_array <- function(x) {
  if (is.mx.ndarray(x)) x <- mx_value(x)
  numbers <- known(x)
  dim(numbers) <- rev(shape_of(x))
  numbers
}

# What users get. As in MXNet, one axis makes a plain vector, which R will combine with a matrix.
mx_plain_array <- function(x) {
  if (is.mx.ndarray(x) || is_tensor(x)) x <- mx_r_array(x)
  if (length(dim(x)) == 1) as.vector(x) else x
}

# The inverse of mx_r_array(), as an NDArray.
mx_from_numbers <- function(numbers, dim, ctx = mx.cpu()) {
  mx_ndarray(constant(as.double(numbers), "float32", mx_device(ctx), rev(dim)), ctx)
}

mx_r_dim <- function(x) if (is.null(dim(x))) length(x) else dim(x)

mx_sample_count <- function(x) utils::tail(mx_r_dim(x), 1)

# A plain R array, from that or from an NDArray or a tensor.
mx_check_numbers <- function(x, name) {
  if (is.mx.ndarray(x)) {
    return(mx_r_array(x))
  }
  if (is_tensor(x)) {
    return(engine_array(x))
  }
  if (is.raw(x)) storage.mode(x) <- "integer"
  if (!is_numbers(x)) {
    stop_argument(name, "a numeric vector, matrix or array", x, fix = mx_conversion_fix(x))
  }
  x
}

mx_conversion_fix <- function(x) {
  if (is.factor(x)) {
    "Use as.integer(x) - 1 for classes that count from 0."
  } else if (is.data.frame(x)) {
    "Convert it with data.matrix()."
  } else if (isS4(x)) {
    "Convert it with as.matrix()."
  } else if (is.character(x) && is.array(x)) {
    "It holds text. Make it from the numeric columns only, or with data.matrix()."
  }
}

#' @rdname mxnet-ndarray
#' @export mx.nd.array
mx.nd.array <- function(src.array, ctx = NULL) {
  ctx <- mx_check_context(ctx)
  numbers <- mx_check_numbers(check_given(src.array), "src.array")
  mx_from_numbers(numbers, mx_r_dim(numbers), ctx)
}

#' @rdname mxnet-ndarray
#' @export mx.nd.zeros
mx.nd.zeros <- function(shape, ctx = NULL) mx_filled(0, check_given(shape), ctx)

#' @rdname mxnet-ndarray
#' @export mx.nd.ones
mx.nd.ones <- function(shape, ctx = NULL) mx_filled(1, check_given(shape), ctx)

mx_filled <- function(number, shape, ctx) {
  ctx <- mx_check_context(ctx)
  mx_ndarray(filled(number, rev(mx_dims(shape)), "float32", mx_device(ctx)), ctx)
}

#' @rdname mxnet-ndarray
#' @export mx.nd.copyto
mx.nd.copyto <- function(src, ctx) {
  mx_ndarray(mx_value(check_given(src), "src"), mx_check_context(check_given(ctx)))
}

#' @rdname mxnet-ndarray
#' @export mx.nd.slice
mx.nd.slice <- function(src, begin, end) {
  x <- mx_value(check_given(src), "src")
  begin <- mx_size(check_given(begin), "begin", least = 0)
  end <- mx_size(check_given(end), "end", least = begin)
  if (end > extents(x)[1]) {
    stop_tnr("shape", "`end` is ", end, ", but the last dimension has ", extents(x)[1], ".")
  }
  mx_ndarray(slice_value(x, 1, begin, end - begin), ctx(src))
}

#' @rdname mxnet-ndarray
#' @export is.mx.ndarray
is.mx.ndarray <- function(x) inherits(x, "MXNDArray")

#' @rdname mxnet-ndarray
#' @export
ctx <- function(nd) .subset2(mx_check_ndarray(check_given(nd), "nd"), "context")

#' @rdname mxnet-ndarray
#' @export
dim.MXNDArray <- function(x) rev(engine_shape(mx_value(x)))

#' @rdname mxnet-ndarray
#' @export
length.MXNDArray <- function(x) length(mx_value(x))

#' @rdname mxnet-ndarray
#' @export
as.array.MXNDArray <- function(x, ...) mx_plain_array(x)

#' @rdname mxnet-ndarray
#' @export
as.matrix.MXNDArray <- function(x, ...) {
  if (length(dim(x)) != 2) {
    stop_tnr(
      "shape", "as.matrix() needs two dimensions, but this NDArray has dim ",
      describe_shape(dim(x)), ".",
      fix = "Use as.array()."
    )
  }
  mx_r_array(x)
}

#' @rdname mxnet-ndarray
#' @export
as.double.MXNDArray <- function(x, ...) known(mx_value(x))

#' @rdname mxnet-ndarray
#' @export
as.vector.MXNDArray <- function(x, mode = "any") as.vector(known(mx_value(x)), mode)

#' @rdname mxnet-ndarray
#' @export
print.MXNDArray <- function(x, ...) {
  print(mx_plain_array(x), ...)
  invisible(x)
}

#' @export
#' @importFrom utils str
str.MXNDArray <- function(object, ...) {
  cat(" NDArray of dim ", describe_shape(dim(object)), " on ", mx_context_label(ctx(object)), "\n",
    sep = ""
  )
}

#' @export
`[.MXNDArray` <- function(x, ...) {
  stop_tnr("argument", "An NDArray cannot be indexed.", fix = "Index as.array(x) instead.")
}

#' @export
`[<-.MXNDArray` <- function(x, ..., value) x[]

#' @rdname mxnet-ndarray
#' @export
Ops.MXNDArray <- function(e1, e2) {
  sign <- .Generic # nolint: object_usage_linter.
  if (sign %in% c("&", "|", "!", "%/%")) {
    stop_tnr("argument", "NDArrays have no `", sign, "`.", fix = "Use it on as.array(x).")
  }
  arrays <- if (missing(e2)) list(e1) else list(e1, e2)
  operands <- lapply(arrays, mx_arithmetic_operand, sign)
  arrays <- Filter(is.mx.ndarray, arrays)
  if (length(arrays) == 2 && !identical(dim(e1), dim(e2))) {
    fix <- paste0("`", sign, "` needs equal dims. For others, see mx.nd.broadcast.add().")
    mx_stop_mismatch(extents(operands[[1]]), extents(operands[[2]]), fix)
  }
  context <- mx_shared_context(arrays)
  result <- with_ieee(do.call(sign, operands))
  # MXNet defines the remainder after division by 0 as 0.
  if (sign == "%%") result <- with_ieee(tnr_where(operands[[2]] == 0, 0, result))
  mx_ndarray(result, context)
}

mx_arithmetic_operand <- function(x, sign) {
  if (is.mx.ndarray(x)) {
    return(mx_value(x))
  }
  if (!is_numbers(x) || length(x) != 1) {
    stop_tnr(
      "argument", "`", sign, "` needs two NDArrays, or an NDArray and one number, not ",
      describe_value(x), ".",
      fix = "Convert one side, with mx.nd.array() or as.array()."
    )
  }
  as.double(x)
}

# All the CPU's contexts are one device.
mx_shared_context <- function(arrays) {
  contexts <- lapply(arrays, ctx)
  if (length(contexts) > 1 && length(unique(vapply(contexts, mx_device, ""))) > 1) {
    stop_tnr(
      "device", "The NDArrays are on ", enumerate(unique(vapply(contexts, mx_context_label, ""))),
      ".",
      fix = "Copy them to the same device with mx.nd.copyto()."
    )
  }
  contexts[[1]]
}
