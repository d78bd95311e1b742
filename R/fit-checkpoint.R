#' Checkpoints
#'
#' With `checkpoint = path`, [tnr_fit()] saves its whole state in that file before training and
#' after each epoch. If R is killed, run the same call again: it resumes from the file, with or
#' without [set.seed()]. On the CPU it ends with exactly the weights and history of a run that was
#' never stopped. If the run had already ended, the call returns its fit. Delete the file to start
#' afresh.
#'
#' The file is written under another name and then renamed, so it is always whole. A folder that
#' cannot be written to, or a full disk, is an error of class `tnr_error_io`. Where that happens
#' during training, the last checkpoint stays, and [tnr_last_fit()] gives the model so far.
#'
#' A checkpoint of other data or settings is refused, and so is a damaged one or any other file at
#' `path`. None of these is overwritten. `device`, `verbose` and `callbacks` may differ.
#'
#' A checkpoint does not hold the variables of your own functions. Callbacks and
#' [batch functions][tnr_batches] resume exactly if they depend only on their arguments and on R's
#' random numbers.
#'
#' @param path The checkpoint's file.
#' @return The fit as it would be had training ended at the checkpoint. The file can be read while
#'   another R process is training.
#' @examples
#' path <- tempfile(fileext = ".rds")
#' fit <- tnr_fit(mpg ~ ., mtcars, epochs = 5, checkpoint = path)
#' tnr_read_checkpoint(path)
#' unlink(path)
#' @export
tnr_read_checkpoint <- function(path) {
  path <- check_path(check_given(path), "path")
  if (!file.exists(path)) stop_tnr("io", "There is no file ", quote_path(path), ".")
  check_fit(read_checkpoint(path, fix = NULL)$fit, "path")
}

checkpoint_version <- 1L

# Returns list(path, start, saved). Where there is a `saved` state, R's generator is put back to
# where that run started, so that the rows are split as they were then.
open_checkpoint <- function(path) {
  path <- check_path(path, "checkpoint")
  if (!dir.exists(dirname(path))) {
    stop_tnr(
      "io", "The checkpoint's folder ", quote_path(dirname(path)), " does not exist.",
      fix = "Create it with dir.create(), or give another path."
    )
  }
  saved <- if (file.exists(path)) {
    read_checkpoint(path, fix = "It was left as it is. Give another path, or delete the file.")
  }
  set_random_state(saved$start)
  # The whole path, in case a callback changes the working directory.
  whole <- file.path(normalizePath(dirname(path), winslash = "/"), basename(path))
  list(path = whole, start = random_state(), saved = saved)
}

# All that decides the course of a run, named as the user knows it.
run_parts <- function(fit, data, given) {
  arguments <- c(
    given[c("validation", "class_weights", "scale", "steps_per_epoch")],
    list(
      weights = data$source$weights, na.action = data$source$omitted, members = fit$members,
      model = c(list(fit$graph, given$earlier$weights), imported_starts(fit))
    ),
    fit$settings[c("epochs", "batch_size", "optimizer", "patience")],
    lapply(fit$settings[c("loss", "schedule")], with_own_objects),
    list(metrics = fit$settings$metrics)
  )
  names(arguments) <- paste0("`", names(arguments), "`")
  predictors <- essence_of(data$source$x)
  if (!is.null(data$source$shard)) predictors <- exchange(given$ranks, digest(predictors))
  c(list("the predictors" = predictors, "the outcome" = data$source$y), arguments)
}

# Predictors without the columns that are not used. Images count by their names and settings.
essence_of <- function(x) {
  if (inherits(x, "tnr_inputs")) {
    return(lapply(x, essence_of))
  }
  if (inherits(x, "tnr_images")) {
    settings <- attr(x, "settings")
    return(list(basename(as.character(x)), settings[names(settings) != "cache"]))
  }
  if (inherits(x, "tnr_variables")) list(x$expressions, unclass(x$data)[x$columns]) else x
}

# A function that has been cut loose, with the copies that it holds.
with_own_objects <- function(f) {
  if (!is.function(f) || identical(environment(f), topenv(environment(f)))) {
    return(f)
  }
  objects <- as.list(environment(f))
  list(f, objects[order(as.character(names(objects)), method = "radix")])
}

sign_checkpoint <- function(checkpoint, parts) {
  force(parts) # on every rank, since they exchange digests
  if (is.null(checkpoint$path)) {
    return(checkpoint)
  }
  checkpoint$signature <- vapply(parts, digest, 0)
  before <- checkpoint$saved$signature
  shared <- intersect(names(parts), names(before))
  changed <- shared[checkpoint$signature[shared] != before[shared]]
  if (length(changed) > 0) {
    stop_tnr(
      "argument", "The checkpoint ", quote_path(checkpoint$path), " is from another fit, ",
      "which differs in ", enumerate(changed, most = 3), ".",
      fix = c(
        "Repeat the first call to resume. To start afresh, give another path or delete the file.",
        "To train it further in another way, use `model = tnr_read_checkpoint(path)`."
      )
    )
  }
  checkpoint
}

write_checkpoint <- function(checkpoint, fit, state) {
  saved <- list(
    signature = checkpoint$signature, start = checkpoint$start, random = random_state(),
    fit = fit, state = state
  )
  content <- serialize(saved, NULL)
  file <- list(
    format = "tnr checkpoint", version = checkpoint_version, digest = digest(content),
    content = content
  )
  replace_file(checkpoint$path, serialize(file, NULL), "checkpoint")
}

read_checkpoint <- function(path, fix) {
  if (file.access(path, 4) != 0) {
    stop_tnr("io", "You may not read the file ", quote_path(path), ".", fix = fix)
  }
  file <- tryCatch(suppressWarnings(readRDS(path)), error = function(e) NULL)
  if (!is.list(file) || !identical(file[["format"]], "tnr checkpoint")) {
    stop_tnr(
      "format", "The file ", quote_path(path), " is not a checkpoint",
      if (is.null(file)) ", or is a damaged one", ".",
      fix = fix
    )
  }
  if (is_whole(file$version) && isTRUE(file$version > checkpoint_version)) {
    stop_tnr(
      "format", "The checkpoint ", quote_path(path), " has format ", file$version,
      ", from a newer tnr. This tnr reads formats up to ", checkpoint_version, ".",
      fix = "Update tnr to use it."
    )
  }
  if (!is.raw(file$content) || !identical(file$digest, digest(file$content))) {
    stop_tnr("format", "The checkpoint ", quote_path(path), " is damaged.", fix = fix)
  }
  unserialize(file$content)
}
