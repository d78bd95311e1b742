# Compares a sentence model, Xenova/all-MiniLM-L6-v2, with ONNX Runtime on padded batches.
library(tnr)

tolerance <- 1e-4
as_array <- function(x) array(x$numbers, x$shape)

written <- tempfile(fileext = ".json")
stopifnot(system2(Sys.getenv("TNR_PYTHON"), shQuote(c("tests/onnx/minilm.py", written))) == 0)
reference <- jsonlite::fromJSON(written, simplifyDataFrame = FALSE)
model <- tnr_read_onnx(reference$path)

differences <- vapply(reference$cases, function(case) {
  inputs <- lapply(case$inputs, as_array)
  result <- tnr_run(model, inputs, device = Sys.getenv("TNR_DEVICE", "cpu"))$last_hidden_state
  difference <- max(abs(result - as_array(case$expected)))
  cat(sprintf("%d x %d tokens: at most %.1e apart\n", nrow(result), ncol(result), difference))
  difference
}, 0)

if (length(differences) == 0 || !isTRUE(all(differences <= tolerance))) {
  stop("tnr differs from ONNX Runtime by more than ", tolerance, ".", call. = FALSE)
}
