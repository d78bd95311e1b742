# Compares the pretrained ResNets, and PyTorch's own export of one, with PyTorch. The weights are
# downloaded into the user's cache on the first run.
library(tnr)

folder <- tempfile()
dir.create(folder)
tolerance <- 1e-4

compare <- function(label, depth, run) {
  vapply(c("square", "odd"), FUN.VALUE = 0, function(size) {
    case <- tnr_read_safetensors(file.path(folder, sprintf("%s-%d.safetensors", size, depth)))
    difference <- max(abs(run(case) - case$scores))
    shape <- paste(dim(case$images), collapse = " x ")
    cat(sprintf("%-18s %-18s largest difference %.1e\n", label, shape, difference))
    difference
  })
}

differences <- NULL
for (depth in c(18, 50)) {
  model <- tnr_resnet(depth, verbose = FALSE)
  name <- sprintf("resnet%d.a1_in1k.safetensors", depth)
  weights <- file.path(tools::R_user_dir("tnr", "cache"), "models", name)
  arguments <- c("tests/onnx/resnet.py", depth, shQuote(c(weights, folder)))
  if (system2(Sys.getenv("TNR_PYTHON"), arguments) != 0) stop("PyTorch failed.")
  run <- function(case) tnr_run(model, case["images"])$fc
  differences <- c(differences, compare(sprintf("tnr_resnet(%d)", depth), depth, run))
}
exported <- tnr_read_onnx(file.path(folder, "resnet18.onnx"))
run <- function(case) tnr_run(exported, case["scaled"])$scores
differences <- c(differences, compare("PyTorch's export", 18, run))
stopifnot(differences <= tolerance)
