# Checks of tnr_fit()'s arguments that need no data, so that they come before any long work.

# The named `arguments` of tnr_fit() after `y`, checked, and joined by
# - `comm`, the communicator, and the `call` to keep;
# - `frame`, from read_model_frame(), where there is a formula;
# - `earlier` where `model` is a fit, and `table_model` or `pretrained` in place of a `model` of
#   that kind.
new_arguments <- function(arguments, comm, frame, call) {
  arguments <- c(arguments, list(
    comm = comm, call = slim_call(frame$call %||% call), frame = frame, earlier = NULL,
    table_model = NULL, pretrained = NULL
  ))
  arguments$verbose <- check_verbose(arguments$verbose)
  arguments$scale <- check_scale(arguments$scale)
  arguments["callbacks"] <- list(read_callbacks(arguments$callbacks))
  arguments$hooks <- read_hooks(arguments$hooks)
  for (name in c("members", "steps_per_epoch")) {
    if (!is.null(arguments[[name]])) arguments[[name]] <- check_count(arguments[[name]], name)
  }
  if (isTRUE(arguments$members > 1000)) stop_argument("members", "at most 1,000", arguments$members)
  if (!is.null(arguments$keep_fitted)) check_flag(arguments$keep_fitted, "keep_fitted")
  na_action_name(arguments$na.action)
  if (inherits(arguments$model, c("tnr_model", "MXFeedForwardModel"))) stop_uncut()
  if (is.character(arguments$model)) {
    stop_argument(
      "model", "a network built from tnr_input(), or a model", arguments$model,
      fix = "For a model on the Hugging Face Hub, give `model = tnr_pretrained(name)`."
    )
  }
  if (inherits(arguments$model, "tnr_table_model")) {
    arguments[c("table_model", "model")] <- list(arguments$model, NULL)
  }
  if (inherits(arguments$model, "tnr_pretrained")) {
    arguments[c("pretrained", "model")] <- list(check_tunable(arguments$model), NULL)
  }
  if (inherits(arguments$model, "tnr_fit")) inherit_settings(arguments) else arguments
}

check_no_glm_arguments <- function(names) {
  fixes <- c(
    family = "Give the family as `loss`, as in `loss = poisson()`.",
    offset = "Put it in the formula, as in claims ~ age + offset(log(years)).",
    subset = "Give only those rows as the data."
  )
  for (name in intersect(names, names(fixes))) {
    stop_tnr("argument", "tnr_fit() has no argument `", name, "`.", fix = fixes[[name]])
  }
}

read_hooks <- function(hooks) {
  listed <- if (inherits(hooks, "tnr_hook")) list(hooks) else if (is.null(hooks)) list() else hooks
  if (!is.list(listed) || is.object(listed) || !all(vapply(listed, inherits, NA, "tnr_hook"))) {
    stop_argument(
      "hooks", "a hook made through tnr's C interface, or a list of those", hooks,
      fix = "R functions go in `callbacks`, and tnr_mpi() goes in `distribute`."
    )
  }
  unname(listed)
}

check_scale <- function(scale) {
  if (identical(scale, "auto")) {
    return(TRUE)
  }
  if (!isTRUE(scale) && !isFALSE(scale)) stop_argument("scale", "\"auto\", TRUE or FALSE", scale)
  scale
}

stop_no_data <- function(x) {
  if (reads_files(x)) {
    stop_tnr(
      "argument", "These images have no classes, so tnr_fit() needs an outcome.",
      fix = "Put each class's images in a subfolder of its own, or give `y`."
    )
  }
  stop_tnr(
    "argument", "tnr_fit() needs a formula and then the data, or predictors and then an outcome.",
    fix = "For example: tnr_fit(Species ~ ., iris), or tnr_fit(iris[1:4], iris$Species)."
  )
}

check_batch_arguments <- function(x, y, arguments) {
  if (!is.null(arguments$distribute)) check_distributable(x, arguments)
  refuse <- function(..., fix) stop_tnr("argument", ..., fix = paste(fix, "See ?tnr_batches."))
  if (!is.function(x)) {
    if (!is.null(arguments$steps_per_epoch)) {
      refuse("`steps_per_epoch` is for a function that gives batches.", fix = "Leave it out.")
    }
    return(invisible())
  }
  for (name in c("y", "weights")[c(!is.null(y), !is.null(arguments$weights))]) {
    refuse(
      "`x` is a function, so `", name, "` must come from its batches.",
      fix = paste0("If `x` was meant to be data, check its name. Otherwise leave `", name, "` out.")
    )
  }
  share <- arguments$validation
  if (is.null(share) || is.list(share) || is.function(share)) {
    return(invisible())
  }
  check_share_of_rows(share)
  if (share > 0) {
    refuse(
      "No share of the rows can be held out when `x` is a function.",
      fix = "Give `validation` as list(x, y), or as a function of its own."
    )
  }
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

check_distributable <- function(x, arguments) {
  for (name in c("x", "validation")[c(is.function(x), is.function(arguments$validation))]) {
    stop_tnr(
      "argument", "`distribute` does not take a function that gives batches, as `", name, "` is.",
      fix = "Give each rank a shard of the rows that fits in its memory. See ?tnr_distribute."
    )
  }
}
