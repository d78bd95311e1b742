# Changes a few bytes in ONNX's own models, then reads each and runs it on its case's inputs. Any
# error must have one of tnr's classes. The argument is the number of files, or "NUMBER:SEED".
library(tnr)

settings <- as.integer(c(strsplit(c(commandArgs(TRUE), "2000")[1], ":")[[1]], 1))
set.seed(settings[2])
cases <- sub("\t.*", "", system2(Sys.getenv("TNR_PYTHON"), c("tests/onnx/list_cases.py", "''"), TRUE))
cases <- cases[file.size(file.path(cases, "model.onnx")) < 3000]
path <- tempfile(fileext = ".onnx")

# Small numbers mostly keep the file readable, and so reach further in.
mutate <- function(bytes) {
  at <- sample(length(bytes), sample(3, 1, prob = c(6, 2, 1)))
  small <- which(bytes < 20)
  if (stats::runif(1) < 0.7) at[1] <- small[sample(length(small), 1)]
  values <- c(sample(0:12, 3), sample(0:255, 1), sample(as.integer(bytes), 1))
  replace(bytes, at, as.raw(sample(values, length(at))))
}

run_on_case <- function(model, case) {
  files <- file.path(case, "test_data_set_0", sprintf("input_%d.pb", seq_along(model$inputs) - 1))
  inputs <- stats::setNames(lapply(files, tnr:::read_onnx_tensor), names(model$inputs))
  suppressWarnings(tnr_run(model, inputs, device = "cpu"), "tnr_warning")
}

try_mutant <- function(case) {
  original <- file.path(case, "model.onnx")
  writeBin(mutate(readBin(original, "raw", file.size(original))), path)
  stage <- "when read"
  fault <- function(condition) {
    kept <- tempfile(basename(case), "build", ".onnx")
    dir.create("build", showWarnings = FALSE)
    file.copy(path, kept)
    writeLines(paste0("FAULT ", kept, " ", stage, ": ", conditionMessage(condition)))
    "faults"
  }
  # A changed count may ask for a loop without end, which R must be able to interrupt.
  setTimeLimit(elapsed = 20)
  on.exit(setTimeLimit())
  tryCatch(
    {
      model <- tnr_read_onnx(path)
      stage <- "when run"
      run_on_case(model, case)
      "ran"
    },
    tnr_error_internal = fault,
    tnr_error = function(e) paste("refused", stage),
    error = fault,
    warning = fault
  )
}

counts <- table(vapply(sample(cases, settings[1], replace = TRUE), try_mutant, ""))
writeLines(paste0(sum(counts), " changed files: ", toString(paste(counts, names(counts)))))
quit(status = if ("faults" %in% names(counts) || !"ran" %in% names(counts)) 1 else 0)
