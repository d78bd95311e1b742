# Explains why the user's loss or metric could not be traced, by naming the call in it that failed.

# `failure` is what find_failure() found, if anything, after the function raised `error`.
stop_measure_failed <- function(failure, what, error = NULL) {
  call <- failure$call
  # A tensor whose gradient is being taken spoils a symbol too, and tnr's own error says why.
  if (is.null(failure) || inherits(error, "tnr_error_lost_gradient")) failure <- list(error = error)
  if (!isTRUE(failure$is_silent) && !needs_numbers(failure$error, call)) {
    stop_tnr(
      "argument", what, " failed", if (!is.null(call)) paste(" at", describe_failed_call(call)),
      ": ", conditionMessage(failure$error),
      fix = "It gets placeholders with a row for each observation, not numbers. See ?tnr_losses."
    )
  }
  stop_tnr(
    "argument", what, " cannot ",
    if (is.null(call)) "be traced" else paste("use", describe_failed_call(call)), ".\n",
    "tnr runs your function on placeholders, not numbers, to record its arithmetic (?tnr_losses).",
    fix = tracing_advice(bare_call_name(call))
  )
}

# These errors would mean nothing to the user, or give advice that is meant for a network's layers.
needs_numbers <- function(error, call) {
  # R gives this one no class.
  bad_condition <- gettext("missing value where TRUE/FALSE needed", domain = "R")
  grepl(bad_condition, conditionMessage(error), fixed = TRUE) ||
    inherits(error, c("tnr_error_no_numbers", "tnr_error_mixed_observations")) ||
    bare_call_name(call) %in% c("if_else", "case_when", "fifelse")
}

# Runs `f` again with each of its calls watched. R's own stack would not do: it lacks primitives,
# and pnorm() or `&&` spoil a symbol silently, so that the error comes from a later call.
find_failure <- function(f, arguments) {
  if (typeof(f) != "closure" || !is.null(stand_in_for(f))) {
    return(NULL)
  }
  state <- new.env()
  watch <- function(call, value) {
    outer <- state$call
    state$call <- call
    if (is_spoilt(value, call)) {
      state$is_silent <- TRUE
      stop("spoilt")
    }
    state$call <- outer
    value
  }
  f <- with_tensor_functions(f)
  body(f) <- watched_code(body(f), watch)
  run <- function() suppressMessages(suppressWarnings(f(arguments[[1]], arguments[[2]])))
  utils::capture.output(state$error <- tryCatch(run(), error = identity))
  if (inherits(state$error, "error")) as.list(state)
}

is_spoilt <- function(value, call) {
  if (inherits(value, "tnr_symbol")) {
    return(is.null(try_quietly(engine_graph(list(value)))))
  }
  identical(value, NA) && bare_call_name(call) %in% c("&&", "||")
}

watched_code <- function(code, watch) {
  name <- bare_call_name(code)
  if (!is.call(code) || name %in% c("quote", "bquote", "substitute", "expression", "~")) {
    return(code)
  }
  watched <- code
  # The target of an assignment and the arguments of a function are not evaluated as calls.
  parts <- if (name %in% c("<-", "<<-", "=", "function")) 3 else seq_along(code)[-1]
  for (i in parts) {
    if (is.call(code[[i]])) watched[[i]] <- watched_code(code[[i]], watch)
  }
  if (name %in% c("{", "(", "function", "return", "break", "next", "UseMethod")) {
    return(watched)
  }
  as.call(list(watch, call("quote", code), watched))
}

# "pnorm" for both pnorm(p) and stats::pnorm(p), and "" for anything without a name.
bare_call_name <- function(code) {
  head <- if (is.call(code)) code[[1]]
  if (is.call(head) && bare_call_name(head) %in% c("::", ":::")) head <- head[[3]]
  if (is.name(head)) as.character(head) else ""
}

describe_failed_call <- function(call) {
  name <- bare_call_name(call)
  text <- switch(name,
    "if" = , "while" = paste0(name, " (", deparse1(call[[2]]), ")"),
    "for" = paste0("for (", deparse1(call[[2]]), " in ", deparse1(call[[3]]), ")"),
    deparse1(call)
  )
  paste0("`", shorten(gsub("\\s+", " ", text), 60), "`")
}

tracing_advice <- function(name) {
  afterwards <- "Compute it outside the function: from your data, or from predict() after fitting."
  switch(name,
    "if" = , if_else = , case_when = , fifelse = "Write ifelse(condition, yes, no) instead.",
    "&&" = , "||" = "Write & or | instead, which work row by row.",
    "[" = , "[[" = , which = , subset = c(
      "Work on whole columns, such as x[, 1], without picking out rows.",
      "To count only some rows, multiply by a condition, as in x * (x > 0)."
    ),
    "for" = , "while" = , sapply = , vapply = , lapply = , mapply = , Map = , apply =
      "Work on whole columns instead, with arithmetic, ifelse(), pmax() or rowSums().",
    as.numeric = , as.double = , as.vector = , unlist =
      "Leave that conversion out: arithmetic works on the arguments as they are.",
    pnorm = c(
      "Use the logistic distribution instead: plogis(1.702 * x) is within 0.01 of pnorm(x).",
      "Its tails are heavier, so in a likelihood it makes a different model."
    ),
    dpois = , dgamma = , dbinom = , dnbinom =
      "Write out its formula with log() and lgamma(), or use a built-in loss such as poisson().",
    weighted.mean = "Write sum(w * x) / sum(w) instead, or give `weights` to tnr_fit().",
    table = , xtabs =
      c(afterwards, "For classes, `metrics` also has \"precision\" and \"recall\"."),
    median = , quantile =
      c(afterwards, "To predict a quantile such as the median, use `loss = tnr_quantile(0.5)`."),
    cor = , cov = , lm = c(afterwards, "For numbers, `metrics` also has \"r_squared\"."),
    sd = , var = , mad = , rank = , sort = , order = , cut = afterwards,
    c(
      "Write it with arithmetic, log(), abs(), pmax(), mean(), and ifelse() in place of `if`.",
      "Compute anything else outside the function, from your data or from predict()."
    )
  )
}
