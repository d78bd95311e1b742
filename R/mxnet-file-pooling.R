# Graphs from before October 2016 do not say whether their pooling rounds up or down. Such a node is
# marked when it is read, and stays so until the user or the shapes decide.

mx_open_rounding_key <- "__rounding_unknown__"

mx_rounding_is_open <- function(attrs) {
  attrs <- as.list(attrs)
  is_global <- isTRUE(mx_parse_flag(c(attrs[["global_pool"]], "0")[1]))
  strides <- mx_parse_tuple(c(attrs[["stride"]], "1")[1])
  is.null(attrs[["pooling_convention"]]) && !is_global && any(strides > 1, na.rm = TRUE)
}

mx_open_poolings <- function(graph) {
  which(vapply(graph$nodes, function(node) mx_open_rounding_key %in% names(node$attrs), NA))
}

mx_with_pooling <- function(symbol, pooling) {
  if (is.null(pooling)) {
    return(symbol)
  }
  check_choice(pooling, "pooling", c("full", "valid"))
  graph <- mx_graph(symbol)
  for (i in mx_open_poolings(graph)) {
    attrs <- graph$nodes[[i]]$attrs
    attrs[["pooling_convention"]] <- pooling
    graph$nodes[[i]]$attrs <- attrs[names(attrs) != mx_open_rounding_key]
  }
  mx_symbol_from(graph)
}

# The symbol with the rounding under which its `weights`, a named list of NDArrays or arrays, fit
# inputs of these `shapes`, in MXNet's order. Where neither fits, running it will say why.
mx_settle_pooling <- function(symbol, shapes, weights) {
  if (length(mx_open_poolings(mx_graph(symbol))) == 0) {
    return(symbol)
  }
  shapes <- c(shapes, lapply(weights, function(x) rev(mx_r_dim(x))))
  shapes <- shapes[names(shapes) %in% c(symbol$arguments, symbol$auxiliary.states)]
  ways <- lapply(c(down = "valid", up = "full"), mx_with_pooling, symbol = symbol)
  found <- lapply(ways, function(way) unless_refused(mx_infer_shapes(way, shapes)))
  if (is.null(found$down) || is.null(found$up)) {
    return(if (is.null(found$up)) ways$down else ways$up)
  }
  if (!identical(found$down, found$up) || any(lengths(found$down$out.shapes) == 0)) {
    warn_tnr(
      "ambiguous", "This model is too old to say how its pooling rounds, so tnr rounds down, ",
      "as MXNet has since July 2016.",
      fix = "Load it with pooling = \"full\" if it was trained before then, or else \"valid\"."
    )
  }
  ways$down
}
