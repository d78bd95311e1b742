# Compares networks that PyTorch exported with ONNX Runtime, each at several shapes of input.
library(tnr)

tolerance <- 1e-4

read_array <- function(path) {
  x <- tnr:::read_onnx_tensor(path)
  array(as.vector(x), tnr:::extents(x))
}

difference <- function(set, model) {
  x <- read_array(file.path(set, "input.pb"))
  results <- tnr_run(model, x, device = Sys.getenv("TNR_DEVICE", "cpu"))
  expected <- lapply(list.files(set, "^output_", full.names = TRUE), read_array)
  same_shapes <- identical(lapply(unname(results), dim), lapply(expected, dim))
  if (same_shapes) max(abs(unlist(results) - unlist(expected))) else Inf
}

check_network <- function(folder) {
  model <- tnr_read_onnx(file.path(folder, "model.onnx"))
  differences <- vapply(list.dirs(folder, recursive = FALSE), difference, 0, model)
  cat(sprintf(
    "%s, at %d shapes: at most %.1e apart\n", basename(folder), length(differences),
    max(differences)
  ))
  length(differences) > 1 && isTRUE(all(differences <= tolerance))
}

written <- tempfile()
dir.create(written)
stopifnot(system2(Sys.getenv("TNR_PYTHON"), shQuote(c("tests/onnx/pytorch.py", written))) == 0)
agree <- vapply(list.dirs(written, recursive = FALSE), check_network, NA)
if (length(agree) == 0 || !all(agree)) {
  stop("tnr differs from ONNX Runtime by more than ", tolerance, ".", call. = FALSE)
}
