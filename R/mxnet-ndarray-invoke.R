# Runs one operator of the table on NDArrays, for the mx.nd.* functions.

mx_invoke <- function(op, arguments, out = NULL) {
  operator <- mx_operator_for(op)
  caller <- paste0(mx_array_function_name(op), "()")
  given <- mx_sort_array_arguments(arguments, operator, caller)
  context <- mx_invoked_context(given$params[["ctx"]], given$arrays)
  given$params[["ctx"]] <- NULL
  attrs <- mx_parse_attrs(op, mx_attr_strings(given$params))
  attrs$is_train <- FALSE
  x <- lapply(mx_match_arrays(given$arrays, operator, attrs, caller), mx_value)
  count <- mx_output_count(operator, attrs)
  node <- list(
    device = mx_device(context), name = op, label = op,
    wanted = rep(c(TRUE, FALSE), c(count, length(mx_aux_names(operator, attrs))))
  )
  results <- withCallingHandlers(
    {
      mx_check_array_shapes(x, operator, attrs, count)
      mx_with_seed(with_ieee(operator$run(unname(x), attrs, node)))
    },
    error = function(e) mx_stop_invoked(e, caller, x)
  )
  if (!is.list(results)) results <- list(results)
  results <- unname(results[seq_len(count)])
  results <- if (is.null(out)) lapply(results, mx_ndarray, context) else mx_write_out(out, results)
  if (count == 1) results[[1]] else results
}

mx_is_array_list <- function(x) is.list(x) && length(x) > 0 && all(vapply(x, is.mx.ndarray, NA))

# list(arrays, params), where every parameter has its name.
mx_sort_array_arguments <- function(arguments, operator, caller) {
  keys <- if (is.null(names(arguments))) character(length(arguments)) else names(arguments)
  names(arguments) <- keys <- chartr(".", "_", keys)
  is_array <- vapply(arguments, function(x) is.mx.ndarray(x) || mx_is_array_list(x), NA)
  if (!any(is_array) && length(operator$inputs) > 0) {
    stop_tnr("argument", caller, " was given no NDArray.", fix = "Make one with mx.nd.array().")
  }
  arrays <- do.call(c, c(list(list()), arguments[is_array]))
  params <- arguments[!is_array]
  unnamed <- which(!nzchar(names(params)))
  free <- setdiff(names(operator$params), keys)
  is_data <- vapply(params, function(x) is.array(x) || is_value(x), NA)
  if (length(unnamed) > length(free) || any(is_data[unnamed])) {
    stop_tnr(
      "argument", caller, " has no place for ", describe_value(params[[max(unnamed)]]), ".",
      fix = "Its inputs must be NDArrays, from mx.nd.array()."
    )
  }
  names(params)[unnamed] <- free[seq_along(unnamed)]
  if ("num_args" %in% setdiff(free, names(params))) params$num_args <- length(arrays)
  list(arrays = arrays, params = params)
}

# `ctx` may also be MXNet's own spelling, such as "gpu(0)".
mx_invoked_context <- function(ctx, arrays) {
  if (is.character(ctx) && isTRUE(grepl("^[cg]pu[(][0-9]+[)]$", ctx))) {
    ctx <- mx_context(substr(ctx, 1, 3), as.double(gsub("[^0-9]", "", ctx)))
  }
  shared <- if (length(arrays) > 0) mx_shared_context(arrays)
  mx_check_context(if (is.null(ctx)) shared else ctx)
}

# The arrays in the operator's order, named by its inputs.
mx_match_arrays <- function(arrays, operator, attrs, caller) {
  wanted <- c(mx_input_names(operator, attrs), mx_aux_names(operator, attrs))
  if (length(arrays) != length(wanted)) {
    stop_tnr(
      "argument", caller, " needs ", count_of(length(wanted), "NDArray"),
      if (length(wanted) > 0) paste0(" (", enumerate(wanted), ")"), ", not ", length(arrays), "."
    )
  }
  keys <- names(arrays)
  if (!is.null(keys) && !identical(mx_for_attrs(operator$inputs, attrs), "...")) {
    named <- keys[nzchar(keys)]
    wrong <- named[!named %in% wanted | duplicated(named)]
    if (length(wrong) > 0) {
      stop_tnr(
        "argument", caller, " has no place for an NDArray named `", wrong[1], "`.",
        fix = paste0("Its inputs are ", enumerate(wanted), ".")
      )
    }
    keys[!nzchar(keys)] <- setdiff(wanted, named)
    arrays <- arrays[match(wanted, keys)]
  }
  stats::setNames(arrays, wanted)
}

# A layer's `run` trusts its weights to fit parameters such as `num_hidden`.
mx_check_array_shapes <- function(x, operator, attrs, count) {
  shapes <- lapply(x, extents)
  needed <- if (!is.null(operator$shapes)) operator$shapes(shapes, attrs, vector("list", count))
  for (name in intersect(names(needed), names(x))) {
    shape <- as.double(needed[[name]])
    if (length(shape) > 0 && !identical(shape, shapes[[name]])) {
      stop_tnr("shape", "`", name, "` must have dim ", describe_shape(rev(shape)), ".")
    }
  }
}

mx_stop_invoked <- function(e, caller, x) {
  kinds <- sub("^tnr_error_", "", grep("^tnr_error_", class(e), value = TRUE))
  dims <- vapply(x, function(value) describe_shape(rev(extents(value))), "")
  stop_tnr(
    if (length(kinds) > 0) kinds else "argument",
    caller, " cannot run", if (length(x) > 0) paste(" on dim", enumerate(dims)), ". ",
    conditionMessage(e)
  )
}

mx_write_out <- function(out, results) {
  if (is.mx.ndarray(out)) out <- list(out)
  if (!mx_is_array_list(out) || length(out) != length(results)) {
    stop_argument("out", count_of(length(results), "NDArray"), out)
  }
  Map(mx_assign, out, results)
}
