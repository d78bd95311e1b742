# From the batches of a batch function to tensors.

# A feed (see fit-feeds.R) of a batch_reader(). All members take the same batches.
batch_feed <- function(reader, data, given, training) {
  force(reader)
  force(training)
  data <- data[c("predictors", "outcome", "weighted", "weighing")]
  given <- given[c("na.action", "model")]
  warnings_left <- 3
  in_batch <- function(number, code) {
    where <- paste0("In batch ", format_count(number), " of ", reader$name, ":\n")
    withCallingHandlers(
      code,
      tnr_error = function(e) stop(`[[<-`(e, "message", paste0(where, conditionMessage(e)))),
      tnr_warning = function(w) {
        warnings_left <<- warnings_left - 1
        last <- if (warnings_left == 0) "\nFurther warnings about batches are not shown."
        w$message <- paste0(where, conditionMessage(w), last)
        if (warnings_left >= 0) warning(w)
        invokeRestart("muffleWarning")
      }
    )
  }
  function(epoch, active, batch_size, visit, ...) {
    rows <- 0
    reader$each(epoch, function(batch, number) {
      labelled <- in_batch(number, label_batch(batch, data, given))
      if (is.null(labelled)) {
        return()
      }
      rows <<- rows + labelled$count
      row_feed(labelled, list(seq_len(labelled$count)), training)(epoch, active, batch_size, visit)
    })
    if (rows == 0) stop_no_batches(reader$name, epoch)
  }
}

# NULL for a batch without a row to use.
label_batch <- function(batch, data, given) {
  if (has_weights(batch) && !data$weighted) {
    stop_tnr(
      "data", "This batch has weights, but the first training batches had none.",
      fix = "Give weights in those too, even if they are all 1."
    )
  }
  if (NROW(batch$y) == 0 && NROW(batch$x) == 0) {
    return(NULL)
  }
  has_none <- is.atomic(batch$y) && length(batch$y) > 0 && all(is.na(batch$y))
  if (has_none && na_action_name(given$na.action) != "fail") {
    warn_tnr("data", "`y` is missing in every row, so the batch is left out.")
    return(NULL)
  }
  label_other_rows(data, batch, given, "`x`", "`y`")
}

# The first batches as one list(x, y, weights).
bind_batches <- function(batches, model) {
  parts <- lapply(batches, `[[`, "x")
  several <- is_plain_list(parts[[1]]) && inherits(read_predictors(parts[[1]], model), "tnr_inputs")
  weighted <- any(vapply(batches, has_weights, NA))
  weights_of <- function(batch) if (has_weights(batch)) batch$weights else rep(1, NROW(batch$y))
  list(
    x = if (several) bind_inputs(parts) else bind_observations(parts, "`x`"),
    y = bind_observations(lapply(batches, `[[`, "y"), "`y`"),
    weights = if (weighted) unlist(lapply(batches, weights_of), use.names = FALSE)
  )
}

bind_observations <- function(parts, what) {
  parts <- lapply(parts, function(x) if (inherits(x, "tnr_tensor")) engine_array(x) else x)
  first <- parts[[1]]
  if (length(parts) == 1) {
    return(first)
  }
  check_batches_alike(parts, what)
  if (inherits(first, "tnr_images")) {
    return(new_images(unlist(lapply(parts, as.character)), NULL, attr(first, "settings")))
  }
  if (is.data.frame(first)) {
    columns <- sapply(names(first), simplify = FALSE, function(name) {
      bind_observations(lapply(parts, `[[`, name), paste0("`", name, "`"))
    })
    rows <- sum(vapply(parts, nrow, 0L))
    return(structure(columns, class = "data.frame", row.names = .set_row_names(rows)))
  }
  if (length(dim(first)) >= 2) bind_arrays(parts) else bind_vectors(parts)
}

bind_inputs <- function(parts) {
  first <- parts[[1]]
  is_alike <- function(x) is.list(x) && identical(element_names(x), element_names(first))
  for (number in which(!vapply(parts, is_alike, NA))) {
    stop_tnr(
      "data", "Batch ", number, " has other inputs than batch 1.",
      fix = "Give each batch the same inputs, in the same order."
    )
  }
  subjects <- input_subjects(first, "`x`")
  bind_input <- function(i) bind_observations(lapply(parts, `[[`, i), subjects[i])
  stats::setNames(lapply(seq_along(first), bind_input), names(first))
}

bind_arrays <- function(parts) {
  shape <- dim(parts[[1]])[-1]
  names <- feature_names(parts[[1]])
  bound <- do.call(rbind, lapply(parts, function(part) {
    if (setequal(feature_names(part), names)) part <- match_features(part, names, "`x`")
    matrix(part, nrow(part), prod(shape))
  }))
  dim(bound) <- c(nrow(bound), shape)
  if (!is.null(names)) dimnames(bound) <- c(vector("list", length(shape)), list(names))
  bound
}

# c() takes its class from the first part. A column that is all missing in a batch is logical there.
bind_vectors <- function(parts) {
  has_values <- !vapply(parts, function(part) is.logical(part) && all(is.na(part)), NA)
  if (any(has_values)) {
    model <- parts[[which(has_values)[1]]]
    parts[!has_values] <- lapply(parts[!has_values], function(part) model[as.integer(part)])
  }
  is_factor <- vapply(parts, is.factor, NA)
  if (!all(is_factor)) parts[is_factor] <- lapply(parts[is_factor], as.character)
  do.call(c, unname(parts))
}

check_batches_alike <- function(parts, what) {
  describe <- function(x) {
    if (is.data.frame(x)) "a data frame" else if (is.list(x) && is.null(dim(x))) "a list" else
      describe_shape(c(NA, dim(x)[-1]))
  }
  forms <- vapply(parts, describe, "")
  for (number in which(forms != forms[1])) {
    stop_tnr(
      "shape", what, " is ", forms[1], " in batch 1, but ", forms[number], " in batch ", number,
      ".",
      fix = "Give every batch the same form. When you take some rows, use `drop = FALSE`."
    )
  }
  for (number in seq_along(parts)[is.data.frame(parts[[1]])]) {
    check_has_columns(names(parts[[number]]), names(parts[[1]]), paste("Batch", number))
  }
}
