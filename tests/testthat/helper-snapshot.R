# Records the class and message of the error from each line of `code`. expect_snapshot() lays
# conditions out differently from one testthat to the next, and the newer ones drop the class.
expect_error_snapshot <- function(code) {
  frame <- parent.frame()
  indented <- function(text) paste0("  ", unlist(strsplit(text, "\n", fixed = TRUE)))
  records <- lapply(as.list(substitute(code))[-1], function(line) {
    error <- expect_error(eval(line, frame), class = "tnr_error", label = deparse1(line))
    heading <- paste0("Error <", class(error)[1], ">")
    c("Code", indented(deparse1(line)), heading, indented(conditionMessage(error)))
  })
  expect_snapshot_output(writeLines(unlist(records)))
}
