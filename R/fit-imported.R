# What a fit does with the parts of its network that tnr_cut() made. Such a part ends in a "layer"
# mark of the kind "imported", and its weights have the `init` "imported".

is_imported_weight <- function(graph) node_texts(weight_nodes(graph), "init") == "imported"

is_fine_tuned <- function(graph) {
  nodes <- weight_nodes(graph)[is_imported_weight(graph)]
  any(vapply(nodes, function(node) node$attrs$rate > 0 && node$attrs$rate < 1, NA))
}

# For each node, whether it leads to the mark of an imported model.
inside_imported <- function(graph) {
  inside <- node_texts(graph$nodes, "kind") == "imported"
  for (i in rev(seq_len(max(0, which(inside))))) {
    if (inside[i]) inside[graph$nodes[[i]]$inputs] <- TRUE
  }
  inside
}

# Without new layers, a model already gives its outcomes in their own units.
ends_as_imported <- function(model) {
  graph <- if (inherits(model, "tnr_symbol")) engine_graph(list(model))
  !is.null(graph) && inside_imported(graph)[graph$outputs$nodes]
}

imported_inputs <- function(graph) inside_imported(graph)[input_nodes(graph)]

# For each input, whether an imported model reads it as whole numbers.
whole_inputs <- function(graph) {
  graph <- without_operator(graph, "any_size")
  casts <- graph$nodes[node_ops(graph) == "cast" & inside_imported(graph)]
  casts <- Filter(function(node) !node$dtype %in% float_dtypes, casts)
  input_nodes(graph) %in% unlist(lapply(casts, `[[`, "inputs"))
}

check_whole_numbers <- function(x, what) {
  wrong <- which(x != trunc(x) | abs(x) > 2^24)
  if (length(wrong) > 0) {
    stop_tnr(
      "data", what, " has the value ", format(x[wrong[1]], digits = 15),
      ", but the model takes whole numbers there, of at most 16,777,216.",
      fix = "Give the codes that the model was made for, such as those of its tokenizer."
    )
  }
}

# The imported weights that each of `names` stands for, where it stands for any: "layer1" has
# "layer1.0.conv1.weight", but not "layer10.weight".
imported_parts <- function(graph, names) {
  own <- paste0(node_texts(weight_nodes(graph), "name"), ".")
  imported <- is_imported_weight(graph)
  parts <- sapply(names, simplify = FALSE, function(name) {
    which(imported & (startsWith(own, paste0(name, ".")) | startsWith(own, paste0(name, "/"))))
  })
  parts[lengths(parts) > 0]
}

# An R array for each imported weight, in order, or NULL.
starting_values <- function(graph) {
  notes <- graph$nodes[node_ops(graph) == "starts_at"]
  if (length(notes) > 0) {
    lapply(constant_values(graph, vapply(notes, function(node) node$inputs[2], 0L)), engine_array)
  }
}

# The weights that a new fit takes from imported models.
imported_starts <- function(fit) unname(member_weights(fit, 1)[is_imported_weight(fit$graph)])

# The graph in which the readers of each `op` node read its first operand, and no other is kept.
without_operator <- function(graph, op) {
  notes <- which(node_ops(graph) == op)
  if (length(notes) == 0) {
    return(graph)
  }
  operands <- lapply(graph$nodes[notes], `[[`, "inputs")
  kept <- setdiff(seq_along(graph$nodes), c(notes, unlist(lapply(operands, `[`, -1))))
  places <- match(replace(seq_along(graph$nodes), notes, vapply(operands, `[`, 0L, 1)), kept)
  graph$nodes <- lapply(graph$nodes[kept], function(node) {
    node$inputs <- places[node$inputs]
    node
  })
  graph$outputs$nodes <- places[graph$outputs$nodes]
  graph
}

# The graph in which inputs of any size have that of the data.
sized_for <- function(graph, specs) {
  inputs <- input_nodes(graph)
  shapes <- before <- lapply(graph$nodes[inputs], function(node) as.double(node$attrs$shape))
  for (note in graph$nodes[node_ops(graph) == "any_size"]) {
    k <- match(note$inputs, inputs)
    given <- if (length(specs) == length(inputs)) specs[[k]]$shape
    axes <- note$attrs$axes - 1
    if (identical(as.double(replace(given, axes, 0)), replace(shapes[[k]], axes, 0))) {
      shapes[[k]] <- as.double(given)
    }
  }
  graph <- without_operator(graph, "any_size")
  if (identical(shapes, before)) graph else with_input_shapes(graph, shapes)
}

with_input_shapes <- function(graph, shapes) {
  inputs <- input_nodes(graph)
  refuse <- function(i) {
    stop_tnr(
      "shape", describe_node(graph, i), " cannot take data of ",
      describe_shape(c(NA, shapes[[1]])), ".",
      fix = "Give tnr_cut() the `size` of your data, so that the later layers are built for it."
    )
  }
  rebuild_graph(graph, function(i, operands) {
    node <- graph$nodes[[i]]
    if (i %in% inputs) node$attrs$shape <- shapes[[match(i, inputs)]]
    # Such a reshape could succeed by changing the number of rows.
    if (node$op == "reshape") {
      if (length(other_axes(operands[[1]], graph$nodes[[node$inputs]]$shape)) > 1) refuse(i)
    }
    tryCatch(apply_node(node, operands), tnr_error_shape = function(e) refuse(i))
  })
}

imported_shape_fix <- function(spec) {
  if (spec$kind == "images") {
    return("Set `size` and `channels` in tnr_images(), or see `size` in ?tnr_cut.")
  }
  c(
    "Give the data that shape, or see `size` and `channels_first` in ?tnr_cut.",
    if (length(spec$shape) > 1) "If their channels are not last, aperm() moves them."
  )
}

stop_uncut <- function() {
  stop_tnr(
    "argument", "An imported model must go through tnr_cut() before it is trained.",
    fix = c(
      "For a new last layer: model |> tnr_cut(\"name\") |> tnr_dense(3). See tnr_layers(model).",
      "To train it as it is: tnr_cut(model)."
    )
  )
}
