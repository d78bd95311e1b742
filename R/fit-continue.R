# Continuing an earlier fit, which is given as `model`.

# Fills in what the user left out from the earlier fit.
inherit_settings <- function(given) {
  earlier <- given$earlier <- check_fit(given$model, "model")
  members <- count_members(earlier)
  if (!is.null(given$members) && given$members != members) {
    stop_tnr(
      "argument", "`model` has ", count_of(members, "member"), ", so `members` cannot be ",
      given$members, ".",
      fix = "Leave `members` out."
    )
  }
  settings <- c(earlier$settings, if (keeps_no_rows(earlier)) list(keep_fitted = FALSE))
  if (is.null(given$optimizer) && is.null(given$schedule)) given$schedule <- settings$schedule
  # A batch of all the rows may have been smaller than was asked for.
  is_own_size <- isTRUE(settings$batch_size < earlier$rows[["training"]])
  for (name in c("optimizer", "metrics", "keep_fitted", if (is_own_size) "batch_size")) {
    if (is.null(given[[name]])) given[name] <- list(settings[[name]])
  }
  given
}

# The earlier specs, and the observations that they make of the new rows.
learn_from_earlier <- function(source, given) {
  earlier <- given$earlier
  x <- source$x
  if (inherits(x, "tnr_variables")) {
    warn_of_other_terms(x, earlier$predictors)
    x <- x$data
  }
  warn_of_other_outcome(source$label, earlier$outcome$label)
  loss <- earlier$settings$loss
  if (!is.null(given$loss)) loss <- choose_loss(given$loss, earlier$outcome)
  rows <- if (is.null(source$shard)) source$rows else source$shard$rows
  list(
    predictors = earlier$predictors, outcome = earlier$outcome, loss = loss, graph = earlier$graph,
    observations = if (!identical(rows, integer())) observe(earlier$predictors, x, "`x`", rows)
  )
}

warn_of_other_outcome <- function(label, before) {
  if (isTRUE(label != before)) {
    warn_tnr(
      "data", "`model` was fitted to `", before, "`, and continues with `", label,
      "` under that name and on that scale.",
      fix = "If this is another outcome, leave `model` out and fit afresh."
    )
  }
}

warn_of_other_terms <- function(variables, spec) {
  terms <- lapply(input_specs(spec), function(own) names(c(own$expressions, own$left_out)))
  known <- c(unlist(terms), predictor_variables(spec))
  added <- setdiff(names(variables$expressions), known)
  dropped <- setdiff(intersect(predictor_variables(spec), names(variables$data)), variables$columns)
  if (length(known) == 0 || length(c(added, dropped)) == 0) {
    return(invisible())
  }
  warn_tnr(
    "data", "A fit that continues keeps its predictors, so it ", enumerate(c(
      if (length(added) > 0) paste("does not use", quote_names(added)),
      if (length(dropped) > 0) paste("still uses", quote_names(dropped))
    )), ".",
    fix = "To change the predictors, leave `model` out and fit afresh."
  )
}
