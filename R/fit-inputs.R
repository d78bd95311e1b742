# Networks with several inputs. Their `spec` has the kind "inputs", and a spec for each of the
# `inputs`, in the graph's order. Its `columns` name the inputs, or where these come `from_table`,
# that table's columns.

# The name of each input of the user's network, "" where it has none. A function's are the arguments
# that it needs, and those that are `given`.
network_inputs <- function(model, given = NULL) {
  if (inherits(model, "tnr_symbol")) {
    graph <- engine_graph(list(model))
    return(node_texts(graph$nodes[node_ops(graph) == "input"], "name"))
  }
  arguments <- if (is.function(model)) formals(model)
  needed <- vapply(arguments, function(default) identical(default, quote(expr = )), NA) # nolint
  all_given <- length(given) > 0 && all(given %in% names(arguments))
  setdiff(names(arguments)[needed | names(arguments) %in% given & all_given], "...")
}

# Calls the function `model` on new inputs. Several go by the names of its `arguments`.
call_network <- function(model, shapes, arguments = NULL) {
  inputs <- lapply(unname(shapes), tnr_input)
  if (is.null(arguments)) model(inputs[[1]]) else do.call(model, stats::setNames(inputs, arguments))
}

# A list is the inputs of a network that has several, and otherwise the sequences of its only one.
read_list <- function(x, model) {
  if (inherits(model, "tnr_fit")) {
    spec <- model$predictors
    if (spec$kind == "inputs") {
      return(new_inputs(match_new_inputs(spec, x, "`x`")))
    }
    return(read_input(if (spec$kind == "table") as_table(x, "`x`") else x, "`x`", "x"))
  }
  inputs <- network_inputs(model, names(x))
  if (is.function(model) && length(inputs) == 0 && identical(names(formals(model)), "...")) {
    stop_tnr(
      "argument", "It is unclear whether the list `x` holds sequences or several inputs.",
      fix = "Give `model` one argument for sequences, or one for each input, in place of `...`."
    )
  }
  if (length(inputs) < 2 && !(length(x) == 1 && identical(names(x), inputs))) {
    return(read_input(x, "`x`", "x"))
  }
  x <- x[match_inputs(x, inputs, is.function(model))]
  names <- element_names(x)
  names(x) <- ifelse(nzchar(names), names, inputs)
  structure(new_inputs(x), arguments = if (is.function(model)) inputs)
}

element_names <- function(x) if (is.null(names(x))) character(length(x)) else names(x)

# For each of the network's `inputs`, its place in the list `x`: by name, and the rest in order.
# The names of a function's arguments need not mean anything.
match_inputs <- function(x, inputs, are_arguments) {
  if (length(x) != length(inputs)) {
    stop_tnr(
      "argument", "`model` has ", length(inputs), " inputs, but the list `x` has ",
      count_of(length(x), "element"), ".",
      fix = "Give an element for each input. Sequences of unequal length go in a list of their own."
    )
  }
  names <- element_names(x)
  twice <- names[duplicated(names) & nzchar(names)]
  if (length(twice) > 0) stop_tnr("argument", "`x` has two elements named `", twice[1], "`.")
  places <- match(inputs, names, incomparables = "")
  unmatched <- is.na(places)
  places[unmatched] <- setdiff(seq_along(x), places)
  clash <- unmatched & nzchar(inputs) & nzchar(names[places])
  if (any(clash) && !are_arguments) {
    stop_tnr(
      "argument", "`x` has ", quote_names(names[places[clash]]), ", but the network's inputs are ",
      "named ", quote_names(inputs[nzchar(inputs)]), ".",
      fix = "Use the same names in both."
    )
  }
  places
}

# "`x$image`" or "`x[[2]]`", for each input.
input_subjects <- function(inputs, what) {
  names <- element_names(inputs)
  places <- ifelse(nzchar(names), paste0("$", names), paste0("[[", seq_along(names), "]]"))
  if (endsWith(what, "`")) {
    return(paste0(sub("`$", "", what), places, "`"))
  }
  paste0("`x", places, "` of ", what)
}

new_inputs <- function(x) {
  names <- element_names(x)
  subjects <- input_subjects(x, "`x`")
  parts <- Map(read_input, unclass(x), subjects, ifelse(nzchar(names), names, "x"))
  check_same_rows(vapply(parts, count_rows, 0), subjects)
  structure(parts, class = "tnr_inputs")
}

check_same_rows <- function(counts, subjects) {
  other <- which(counts != counts[1])[1]
  if (!is.na(other)) {
    stop_tnr(
      "shape", subjects[1], " has ", count_of(counts[1], "observation"), ", but ", subjects[other],
      " has ", format_count(counts[other]), ".",
      fix = "Each input needs the same observations, on its first axis."
    )
  }
}

# The variables of one table as several inputs: each input takes the variable of its name, and one
# other input may take the rest. Where no name matches, they pair up in order.
split_table <- function(x, model) {
  inputs <- network_inputs(model)
  variables <- if (inherits(x, "tnr_variables")) names(x$expressions)
  owners <- match(variables, inputs)
  free <- setdiff(seq_along(inputs), owners)
  if (length(free) == 1) owners[is.na(owners)] <- free
  is_anonymous <- is.function(model) || !any(nzchar(inputs))
  if (all(is.na(owners)) && length(owners) == length(inputs) && is_anonymous) owners <- free
  if (anyNA(owners) || !all(seq_along(inputs) %in% owners)) {
    stop_tnr(
      "argument", "`model` must have one input, but it has ", length(inputs), ".",
      fix = c(
        "Call tnr_input() once, and start every branch from its result.",
        "Or give `x` as a list with an element for each input, or name the inputs after columns."
      )
    )
  }
  parts <- lapply(seq_along(inputs), function(i) {
    replace(x, "expressions", list(x$expressions[owners == i]))
  })
  arguments <- if (is.function(model)) inputs
  structure(parts, names = inputs, class = "tnr_inputs", arguments = arguments, from_table = TRUE)
}

learn_inputs <- function(x, rows, scale, model, validation) {
  spec <- list(kind = "inputs", inputs = unclass(x)[seq_along(x)], arguments = attr(x, "arguments"))
  spec$from_table <- attr(x, "from_table")
  demands <- input_demands(spec$inputs, rows, model, spec$arguments)
  others <- if (!is.null(validation)) match_new_inputs(spec, validation, "`validation`")
  subjects <- if (is.null(spec$from_table)) input_subjects(x, "`x`") else rep("`x`", length(x))
  learned <- lapply(seq_along(x), function(i) {
    learn_input(x[[i]], rows, scale, demands[[i]], subjects[i], others[[i]])
  })
  spec$inputs[] <- lapply(learned, `[[`, "spec")
  spec$columns <- if (is.null(spec$from_table)) {
    ifelse(nzchar(element_names(x)), element_names(x), paste("input", seq_along(x)))
  } else {
    unique(gather_field(spec$inputs, "columns"))
  }
  if (scale) spec$scale <- TRUE
  list(spec = spec, observations = join_observations(lapply(learned, `[[`, "observations")))
}

# New data as a list in the order of the fit's inputs.
match_new_inputs <- function(spec, x, what) {
  inputs <- element_names(spec$inputs)
  if (!is.null(spec$from_table)) {
    return(rep(list(x), length(inputs)))
  }
  if (inherits(x, "tnr_variables")) x <- x$data
  if (length(inputs) == 1 && !identical(names(x), inputs)) x <- list(x)
  if (is.list(x) && all(nzchar(inputs)) && all(inputs %in% names(x))) {
    return(unclass(x)[inputs])
  }
  names <- element_names(x)
  is_list <- is.list(x) && !inherits(x, "tnr_images")
  in_order <- is_list && length(x) == length(inputs) &&
    all(names == inputs | !nzchar(names) | !nzchar(inputs) & !names %in% inputs[nzchar(inputs)])
  if (!in_order) {
    is_named <- is_list && length(x) > 0 && all(nzchar(names))
    stop_tnr(
      "argument", what, " must be a list of ", count_of(length(inputs), "input"),
      if (all(nzchar(inputs))) paste0(", ", quote_names(inputs)), ", as in training, but it ",
      if (is_named) paste("has", quote_names(names)) else paste("is", describe_value(x)), "."
    )
  }
  stats::setNames(unclass(x), inputs)
}

observe_inputs <- function(spec, x, what, rows, strict) {
  x <- match_new_inputs(spec, x, what)
  subjects <- if (is.null(spec$from_table)) input_subjects(x, what) else rep(what, length(x))
  parts <- Map(observe, spec$inputs, x, subjects, list(rows), strict)
  check_same_rows(vapply(parts, `[[`, 0, "count"), subjects)
  join_observations(unname(parts))
}

join_observations <- function(parts) {
  tensors <- function(rows = NULL, augment = FALSE) {
    each <- lapply(parts, function(part) part$tensors(rows, augment))
    # The lengths of sequences follow all of the user's inputs.
    c(lapply(each, `[[`, 1), do.call(c, lapply(each, `[`, -1)))
  }
  gather <- function(field) do.call(c, lapply(parts, `[[`, field))
  joined <- new_observations(parts[[1]]$count, tensors, any(gather("lazy")), gather("steps"))
  c(joined, list(stores = gather("stores")))
}
