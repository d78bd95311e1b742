#' Predict with an MXNet model
#'
#' Predicts with a model from [mx.model.FeedForward.create()], [mx.mlp()] or [mx.model.load()]. If
#' the network has several outputs, you get the first.
#'
#' To get the values of a hidden layer, such as `fc1`, set
#' `model$symbol <- internals(model$symbol)[["fc1_output"]]`, and predict with
#' `allow.extra.params = TRUE`.
#'
#' @param object An `MXFeedForwardModel`, which may come from [mx.serialize()].
#' @param X A numeric array with the samples in its last dimension, a matrix, or a data iterator.
#' @param ctx A context.
#' @param array.batch.size The batch size for arrays.
#' @param array.layout For a matrix, `"rowmajor"` if each row is a sample, and `"colmajor"` if each
#'   column is. `"auto"` chooses the layout that fits the model's weights, and gives a warning.
#' @param allow.extra.params `TRUE` ignores weights that the symbol does not use. With `FALSE`, they
#'   are an error.
#' @param ... Not used.
#' @param model Another name for `object`.
#' @return An R array with the samples in its last dimension, whatever the layout of `X`. For a
#'   classifier it is a matrix of probabilities, with one row for each class and one column for each
#'   sample. `max.col(t(result)) - 1` then gives the predicted classes. An output with only one
#'   dimension is a plain vector.
#' @examples
#' x <- scale(data.matrix(mtcars[c("wt", "hp")]))
#' model <- mx.mlp(x, mtcars$mpg,
#'   hidden_node = 4, out_node = 1, out_activation = "rmse", num.round = 50, momentum = 0.8,
#'   array.layout = "rowmajor"
#' )
#' predict(model, x[1:3, ], array.layout = "rowmajor")
#' @export
predict.MXFeedForwardModel <- function(object, X, ctx = NULL, array.batch.size = 128,
                                       array.layout = "auto", allow.extra.params = FALSE, ...,
                                       model = object) {
  check_no_dots("predict()", names(formals())[2:6], ...)
  if (isTRUE(model$is.serialized)) model <- mx.unserialize(model)
  lapply(model$arg.params, mx_refuse_pointer, "model")
  symbol <- mx_require_symbol(model$symbol, "model$symbol")
  params <- sapply(c("arg.params", "aux.params"), simplify = FALSE, function(part) {
    mx_known_parameters(model[[part]], part, symbol, allow.extra.params)
  })
  arguments <- symbol$arguments # which walks the whole graph
  mx_warn_of_missing_weights(c(arguments, symbol$auxiliary.states), params)
  params <- c(params$arg.params, params$aux.params)
  device <- mx_device(ctx)
  iterator <- mx_prediction_iterator(check_given(X), symbol, params, array.layout, array.batch.size)
  parts <- mx_map_batches(iterator, function(batch) {
    inputs <- mx_prediction_inputs(arguments, params, batch, device)
    mx_predict_batch(symbol, params, inputs, mx_padding(iterator), device)
  })
  mx_join_batches(parts)
}

mx_prediction_iterator <- function(x, symbol, params, layout, batch_size) {
  layout <- mx_check_layout(layout)
  if (is.mx.dataiter(x)) {
    return(x)
  }
  x <- mx_check_array_data(x, "X")
  batch_size <- mx_size(batch_size, "array.batch.size")
  if (layout == "auto" && length(dim(x)) == 2) {
    layout <- mx_prediction_layout(dim(x), symbol, params, batch_size)
  }
  x <- mx_samples_last(x, layout, "X")
  mx.io.arrayiter(x, NULL, min(batch_size, mx_sample_count(x)))
}

mx_prediction_layout <- function(shape, symbol, params, batch_size) {
  mx_check_names("data", symbol$arguments, "argument", "Give an iterator that names its inputs.")
  trials <- lapply(list(rowmajor = rev(shape), colmajor = shape), function(dim) {
    dims <- list(data = c(dim[1], min(dim[2], batch_size)))
    tryCatch(mx_constants(symbol, params, dims, "cpu"), tnr_error = conditionMessage)
  })
  fits <- !vapply(trials, is.character, NA)
  detail <- if (!any(fits)) paste("If each row is a sample:", trials$rowmajor)
  mx_guessed_layout(fits, paste("`X` is", describe_shape(shape)), detail)
}

# A batch's `data`, and any other fields that are inputs of the symbol.
mx_prediction_inputs <- function(arguments, params, batch, device) {
  fields <- intersect(names(batch), setdiff(arguments, names(params)))
  fields <- fields[!endsWith(fields, "label")]
  if (length(fields) == 0 || "data" %in% arguments) {
    mx_check_names("data", arguments, "argument", "Give an iterator that names its inputs.")
    fields <- union("data", fields)
  }
  sapply(fields, simplify = FALSE, function(field) {
    mx_tensor_for(mx_batch_field(batch, field), field, device)
  })
}

# Tensors for all that is not fed. Labels and states are zeros.
mx_constants <- function(symbol, params, dims, device) {
  shapes <- mx_parameter_shapes(symbol, dims)
  needed <- c(shapes$arg.params, shapes$aux.params)
  Map(function(name, shape) {
    if (is.null(params[[name]])) {
      return(filled(0, rev(shape), "float32", device))
    }
    withCallingHandlers(mx_tensor_for(params[[name]], name, device, shape),
      tnr_error_shape = function(e) {
        stop_tnr(
          "shape", "Batches of dim ", describe_shape(dims[[1]]), " do not suit the model. ",
          conditionMessage(e),
          fix = if (length(dims[[1]]) == 1) {
            "A vector counts as one number for each sample. Keep a matrix: X[1, , drop = FALSE]."
          } else {
            "Give the features that it was trained on, and check `array.layout`."
          }
        )
      }
    )
  }, as.character(names(needed)), needed)
}

# The latest plans, so that a script which predicts one sample at a time plans once. They hold the
# weights as constants, which lets the engine fold batch norms and pack matrices.
mx_prediction_plans <- new.env(parent = emptyenv())

mx_predict_batch <- function(symbol, params, inputs, pad, device) {
  dims <- lapply(inputs, function(x) rev(engine_shape(x)))
  forward <- function(inputs) {
    symbol <- mx_settle_pooling(symbol, lapply(inputs, extents), params)
    values <- c(inputs, mx_constants(symbol, params, dims, device))
    mx_pass(symbol, values, FALSE, device)$outputs[1]
  }
  numbers <- lapply(params, function(x) if (is.mx.ndarray(x)) mx_value(x) else x)
  signature <- list(dims, device, Sys.getpid(), symbol, numbers)
  output <- mx_run_planned(mx_prediction_plans, signature, forward, inputs, most = 4)[[1]]
  rows <- engine_shape(inputs[[1]])[1]
  if (pad == 0) {
    return(mx_r_array(output))
  }
  unpadded <- function(x) slice_value(x, 1, 0, rows - pad)
  if (shape_of(output)[1] == rows) {
    return(mx_r_array(unpadded(output)))
  }
  # The output has no row a sample, so nothing tells where the padding went.
  mx_predict_batch(symbol, params, lapply(inputs, unpadded), 0, device)
}
