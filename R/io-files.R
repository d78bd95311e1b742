# Reading and writing users' files.

# R reports a full disk or a failed rename by a warning, if at all. The temporary name is fixed, so
# that runs which are killed while writing leave one stray file at most.
replace_file <- function(path, bytes, what = "file") {
  partial <- paste0(path, ".tnr-partial")
  on.exit(unlink(partial, expand = FALSE))
  problem <- NULL
  note <- function(condition) problem <<- c(problem, conditionMessage(condition))
  replaced <- withCallingHandlers(
    tryCatch(error = note, {
      writeBin(bytes, partial)
      is.null(problem) && file.size(partial) == length(bytes) && file.rename(partial, path)
    }),
    warning = function(w) {
      note(w)
      invokeRestart("muffleWarning")
    }
  )
  if (!isTRUE(replaced)) {
    stop_tnr(
      "io", "The ", what, " ", quote_path(path), " could not be written",
      if (!is.null(problem)) paste0(": ", sub(".*: ", "", problem[1])), ".",
      fix = paste(
        "Check that you may write to its folder, and that the disk has",
        format_count(ceiling(length(bytes) / 2^20)), "MB free."
      )
    )
  }
}
