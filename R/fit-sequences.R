# Lists of sequences of unequal length. Their `spec` has the kind "sequences". Its `shape` starts
# with the steps that they are padded to, and has nothing more where each step is one code. The
# graph takes their lengths as a further input, so that the padding has no effect.

learn_sequences <- function(x, rows, scale, demand, what, validation) {
  spec <- list(kind = "sequences")
  places <- if (is.null(rows)) seq_along(x) else rows
  x <- unclass(x)[places]
  if (length(x) == 0) stop_tnr("data", what, " has no sequences.")
  names <- colnames(x[[1]])
  if (!anyNA(names) && all(nzchar(names)) && !anyDuplicated(names)) spec$columns <- names
  joined <- join_sequences(x, spec$columns, NCOL(x[[1]]), what, places)
  longest <- max(joined$lengths, if (is_plain_list(validation)) vapply(validation, NROW, 0))
  steps <- max(longest, demand$shape[1], demand$least, na.rm = TRUE)

  is_flat <- if (is.null(demand$shape)) {
    length(dim(x[[1]])) < 2 && (!is.null(demand$limits) || !is.matrix(joined$values))
  } else {
    length(demand$shape) == 1 && NCOL(joined$values) == 1
  }
  spec$shape <- as.integer(c(steps, if (!is_flat) NCOL(joined$values)))
  limits <- if (is_flat && !is.null(demand$limits)) min(demand$limits, na.rm = TRUE) else demand$limits
  spec$code_limits <- fitted_limits(limits, NCOL(joined$values))
  if (!is.matrix(joined$values)) {
    spec$levels <- learn_tokens(joined$values, spec$code_limits, is.null(demand), what)
    if (is.null(demand)) spec$code_limits <- length(spec$levels)
  }
  values <- sequence_numbers(spec, joined, what, places)
  if (scale) spec <- c(spec, standardisation(engine_moments(values), is_scalable(spec)))
  list(spec = spec, observations = sequence_observations(spec, values, joined$lengths))
}

learn_tokens <- function(tokens, limit, by_default, what) {
  if (is.null(limit) && !by_default) {
    stop_tnr(
      "data", what, " holds sequences of categories, but the network does not embed them.",
      fix = "Start it with tnr_input(NA) |> tnr_embedding(levels, units)."
    )
  }
  as_utf8(levels(as_codes(tokens, min(limit, Inf), what)))
}

observe_sequences <- function(spec, x, what, rows) {
  if (inherits(x, "tnr_tensor")) x <- engine_array(x)
  if (is.array(x) && is.atomic(x) && length(dim(x)) == length(spec$shape) + 1) x <- asplit(x, 1)
  if (!is_plain_list(x)) {
    stop_tnr(
      "argument", what, " must be a list of sequences, as in training, not ", describe_value(x), ".",
      fix = "Wrap a single sequence in list()."
    )
  }
  places <- if (is.null(rows)) seq_along(x) else rows
  if (length(places) == 0) {
    return(new_observations(0, NULL))
  }
  joined <- join_sequences(unclass(x)[places], spec$columns, prod(spec$shape[-1]), what, places)
  sequence_observations(spec, sequence_numbers(spec, joined, what, places), joined$lengths)
}

# Returns their `lengths`, and the `values` of all their steps: a numeric matrix, or a vector of
# categories. `places` are their numbers in the user's list.
join_sequences <- function(x, columns, width, what, places) {
  subject <- function(i) sequence_subject(names(x)[i], places[i], what)
  categorical <- vapply(x, function(one) is.null(dim(one)) && (is.factor(one) || is.character(one)), NA)
  x[!categorical] <- lapply(which(!categorical), function(i) {
    sequence_matrix(x[[i]], columns, width, subject(i))
  })
  lengths <- vapply(x, NROW, 0L, USE.NAMES = FALSE)
  if (any(lengths == 0)) {
    stop_tnr(
      "data", subject(which(lengths == 0)[1]), " is empty",
      if (sum(lengths == 0) > 1) paste(", one of", format_count(sum(lengths == 0))), ".",
      fix = "Each sequence needs at least one step."
    )
  }
  if (any(categorical) && !all(categorical)) {
    stop_tnr(
      "data", subject(which(categorical)[1]), " holds categories, but others hold numbers.",
      fix = "Give all the sequences in one form."
    )
  }
  values <- if (!any(categorical)) {
    do.call(rbind, unname(x))
  } else {
    all_factors <- all(vapply(x, is.factor, NA))
    if (all_factors) join_factors(x) else unlist(lapply(x, as.character), use.names = FALSE)
  }
  list(values = values, lengths = lengths, names = names(x))
}

# Comparing levels is far quicker than merging them, and they are nearly always the same.
join_factors <- function(x) {
  levels <- levels(x[[1]])
  if (!all(vapply(x, function(one) identical(levels(one), levels), NA))) {
    return(unlist(x, use.names = FALSE))
  }
  structure(unlist(lapply(x, as.integer), use.names = FALSE), levels = levels, class = "factor")
}

sequence_subject <- function(name, place, what) {
  named <- length(name) == 1 && !is.na(name) && nzchar(name)
  paste0("Sequence ", format_count(place), if (named) paste0(" (`", name, "`)"), " of ", what)
}

# One sequence as steps by features. Columns go by name where both sides have names.
sequence_matrix <- function(x, columns, width, subject) {
  if (inherits(x, "tnr_tensor")) x <- engine_array(x)
  if (NROW(x) == 0) {
    return(matrix(0, 0, width))
  }
  if (!is.null(columns) && length(dim(x)) == 2 && !is.null(colnames(x)) && !identical(colnames(x), columns)) {
    check_has_columns(colnames(x), columns, subject)
    x <- if (is.data.frame(x)) list2DF(unclass(x)[columns]) else x[, columns, drop = FALSE]
  }
  is_numbers <- function(x) is_plain_numeric(x) && length(dim(x)) <= 2 || is.logical(x) && length(dim(x)) <= 2
  if (is.data.frame(x)) {
    for (j in which(!vapply(x, function(column) is_numbers(column) && NCOL(column) == 1, NA))) {
      stop_tnr(
        "data", subject, " has the column `", names(x)[j], "`, which is ", describe_column(x[[j]]), ".",
        fix = "Keep only columns of numbers, or convert it with as.numeric()."
      )
    }
  } else if (!is_numbers(x)) {
    stop_tnr(
      "data", subject, " must be a vector, or a matrix or data frame of numbers, not ",
      describe_kind(x), ".", fix = sequences_or_inputs
    )
  }
  if (NCOL(x) != width) {
    stop_tnr(
      "shape", subject, " has ", count_of(NCOL(x), "column"), ", where ", width, " ",
      if (width == 1) "is" else "are", " expected.",
      fix = c(
        "A sequence is steps by features. When you take one step, use `drop = FALSE`.",
        sequences_or_inputs
      )
    )
  }
  matrix(as.double(unlist(x, use.names = FALSE)), ncol = width)
}

sequences_or_inputs <- "A list is read as sequences, unless `model` has several inputs."

# The `joined` values as a checked matrix, with codes for categories.
sequence_numbers <- function(spec, joined, what, places) {
  values <- joined$values
  subject_of <- function(cell) {
    i <- findInterval((cell - 1) %% NROW(values), cumsum(as.double(joined$lengths))) + 1
    sequence_subject(joined$names[i], places[i], what)
  }
  wrong <- which(if (is.matrix(values)) !is.finite(values) else is.na(values))[1]
  if (!is.na(wrong)) {
    stop_tnr(
      "data", subject_of(wrong), " has ", if (is.na(values[wrong])) "a missing" else "an infinite",
      " value", if (NCOL(values) > 1) paste(" in column", matrix_labels(spec$columns, ncol(values))[(wrong - 1) %/% nrow(values) + 1]), ".",
      fix = "Replace such values, or remove their steps. Sequences need no padding."
    )
  }
  if (is.matrix(values) != is.null(spec$levels)) {
    stop_tnr("data", what, " must hold ", if (is.matrix(values)) "categories" else "numbers", ", as in training.")
  }
  if (!is.matrix(values)) {
    return(matrix(as.double(level_codes(values, spec["levels"], what)$codes)))
  }
  for (j in which(!is.na(spec$code_limits))) {
    wrong <- which(!is_code(values[, j], spec$code_limits[j]))[1]
    if (!is.na(wrong)) stop_code(subject_of(wrong), values[wrong, j], spec$code_limits[j])
  }
  values
}

sequence_observations <- function(spec, values, lengths) {
  if (!is.null(spec[["scale"]])) values <- t((t(values) - spec$center) / spec$scale)
  values <- rbind(values, 0)
  starts <- cumsum(as.double(lengths)) - lengths
  # Longer sequences than the fit's share a few sizes, since each size is planned anew.
  steps <- spec$shape[1] * 2^pmax(ceiling(log2(lengths / spec$shape[1])), 0)
  tensors <- function(rows = NULL, augment = FALSE) {
    if (is.null(rows)) rows <- seq_along(lengths)
    shape <- c(length(rows), max(steps[rows]), spec$shape[-1])
    step <- rep(seq_len(shape[2]), each = shape[1])
    places <- replace(starts[rows] + step, step > lengths[rows], nrow(values))
    list(
      engine_observations(`dim<-`(values[places, ], shape)),
      engine_observations(lengths[rows], dtype = "int32")
    )
  }
  lazy <- length(lengths) * prod(spec$shape) > most_eager_values
  new_observations(length(lengths), tensors, lazy, list(if (any(steps != spec$shape[1])) steps))
}

# Convolutions see the neighbouring steps, and the recurrent layer their order. Nothing here depends
# on the number of steps.
default_sequence_network <- function(x, data) {
  levels <- data$predictors$code_limits
  if (!is.null(levels)) x <- tnr_embedding(x, levels, 32)
  x |>
    tnr_conv(32, kernel = 3, padding = "same") |> tnr_activation("silu") |>
    tnr_gru(32, bidirectional = TRUE) |> tnr_dense(data$outcome$width)
}
