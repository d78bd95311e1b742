# Damages ONNX's own models, then reads each and runs it on its case's inputs. Any error must have
# one of tnr's classes, and come soon. The argument is the number of trials, or "NUMBER:SEED".
library(tnr)

settings <- as.integer(c(strsplit(c(commandArgs(TRUE), "1000")[1], ":")[[1]], 1))
set.seed(settings[2])
cases <- system2(Sys.getenv("TNR_PYTHON"), c("tests/onnx/list_cases.py", "''"), stdout = TRUE)
cases <- sub("\t.*", "", cases[endsWith(cases, "True")])
cases <- cases[file.size(file.path(cases, "model.onnx")) < 3000]
path <- tempfile(fileext = ".onnx")

pick <- function(x, count = 1) x[sample(length(x), count, replace = TRUE)]

with_changed_bytes <- function(original) {
  bytes <- readBin(original, "raw", file.size(original))
  at <- pick(seq_along(bytes), sample(3, 1, prob = c(6, 2, 1)))
  writeBin(replace(bytes, at, pick(c(as.raw(c(0:12, pick(0:255, 12))), bytes), length(at))), path)
  tnr_read_onnx(path)
}

# Changed bytes seldom get past the reader, so this gives a node what a well-formed file could.
with_changed_attribute <- function(original) {
  model <- tnr_read_onnx(original)
  table <- tnr:::operator_table("onnx")
  k <- pick(seq_along(model$nodes))
  kinds <- tnr:::onnx_kind_of_attribute[names(table[[model$nodes[[k]]$op]]$attrs)]
  kinds <- kinds[kinds %in% c("i", "ints", "f", "floats", "s", "strings")]
  if (length(kinds) == 0) {
    return(with_changed_bytes(original))
  }
  kind <- pick(kinds)
  values <- switch(substr(kind, 1, 1),
    i = c(-3:5, 0, 1, 2^31, -2^63, 2^63),
    f = c(-1, 0, 0.5, 1e38, Inf, NaN),
    s = c("", "other")
  )
  usual <- max(length(model$nodes[[k]]$attrs[[names(kind)]]), 2)
  count <- if (kind %in% c("i", "f", "s")) 1 else pick(c(0:4, usual, usual, usual))
  model$nodes[[k]]$attrs[[names(kind)]] <- value <- pick(values, count)
  tnr:::refuse_unsupported(tnr:::unsupported_in(model$nodes, table, model$opset), original)
  structure(model, change = paste(model$nodes[[k]]$op, names(kind), "=", toString(value)))
}

run_on_case <- function(model, case) {
  files <- file.path(case, "test_data_set_0", sprintf("input_%d.pb", seq_along(model$inputs) - 1))
  inputs <- stats::setNames(lapply(files, tnr:::read_onnx_tensor), names(model$inputs))
  suppressWarnings(tnr_run(model, inputs, device = "cpu"), "tnr_warning")
}

run_trial <- function(case, change) {
  model <- NULL
  stage <- function() if (is.null(model)) "when read" else "when run"
  fault <- function(condition) {
    cat("FAULT", basename(case), attr(model, "change"), stage(), conditionMessage(condition), "\n")
    "faults"
  }
  # tnr_run() gives R's own errors a class, this one too.
  setTimeLimit(elapsed = 20)
  on.exit(setTimeLimit())
  refusal <- function(e) {
    if (grepl("time limit", conditionMessage(e))) fault(e) else paste("refused", stage())
  }
  tryCatch(
    {
      model <- change(file.path(case, "model.onnx"))
      run_on_case(model, case)
      "ran"
    },
    tnr_error_internal = fault,
    tnr_error = refusal,
    error = fault,
    warning = fault
  )
}

changes <- rep_len(list(with_changed_bytes, with_changed_attribute), settings[1])
counts <- table(unlist(Map(run_trial, pick(cases, settings[1]), changes)))
writeLines(paste0(sum(counts), " damaged models: ", toString(paste(counts, names(counts)))))
quit(status = if ("faults" %in% names(counts) || !"ran" %in% names(counts)) 1 else 0)
