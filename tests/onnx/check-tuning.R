# Fine-tunes imported models: small ones beside PyTorch, then the published ResNet-18 and MiniLM.
# The argument is a pattern for the parts to run.
library(tnr)

report <- function(what, figure, passes) {
  cat(sprintf("%-58s %9.3g  %s\n", what, figure, if (isTRUE(passes)) "ok" else "FAILED"))
  isTRUE(passes)
}

report_gap <- function(what, found, expected) {
  gap <- max(abs(found - expected))
  report(what, gap, gap < 1e-4)
}

beside_pytorch <- function() {
  folder <- tempfile()
  dir.create(folder)
  stopifnot(system2(Sys.getenv("TNR_PYTHON"), shQuote(c("tests/onnx/tuning.py", folder))) == 0)
  paths <- list.files(folder, "[.]onnx$", full.names = TRUE)
  stopifnot(length(paths) == 6)
  vapply(paths, function(path) {
    case <- tnr_read_safetensors(sub("onnx$", "safetensors", path))
    x <- if (length(dim(case$x)) == 4) aperm(case$x, c(1, 3, 4, 2)) else case$x
    fit <- tnr_fit(
      x, case$y, tnr_cut(tnr_read_onnx(path), rate = 1),
      optimizer = tnr_sgd(0.05), epochs = 2, batch_size = 5, validation = 0, scale = FALSE
    )
    stopifnot(max(abs(case$after - case$before)) > 0.01)
    report_gap(paste("Two steps:", basename(path)), predict(fit, x), case$after)
  }, NA)
}

# The vignette's own code, and then what it made.
resnet <- function() {
  Sys.setenv(TNR_VIGNETTE_DOWNLOADS = "true")
  made <- new.env()
  knitr::knit("vignettes/pretrained.Rmd", tempfile(), quiet = TRUE, envir = made)
  unseen <- made$images[made$unseen]
  accuracies <- vapply(mget(c("fit", "second"), made), function(fit) {
    mean(predict(fit, unseen) == labels(unseen))
  }, 0)
  whole <- tnr_fit(
    unseen[1:4], matrix(0, 4, 1000), tnr_cut(made$resnet),
    freeze = TRUE, epochs = 1, scale = FALSE
  )
  scores <- tnr_run(made$resnet, list(images = as.array(unseen[1:4])))$fc
  c(
    report_gap("ResNet-18, frozen, against tnr_run()", predict(whole, unseen[1:4]), scores),
    report("ResNet-18's accuracy", accuracies[1], accuracies[1] >= 0.9),
    report("ResNet-18's accuracy, frozen and then unfrozen", accuracies[2], accuracies[2] >= 0.9)
  )
}

minilm_file <- function(name) {
  code <- "import sys, huggingface_hub as hub; print(hub.hf_hub_download(*sys.argv[1:]))"
  arguments <- c("-c", code, "Xenova/all-MiniLM-L6-v2", name)
  system2(Sys.getenv("TNR_PYTHON"), shQuote(arguments), stdout = TRUE)
}

# No word of the test's sentences is in the training ones, so only the pretrained weights can help.
minilm <- function() {
  model <- tnr_read_onnx(minilm_file("onnx/model.onnx"))
  vocabulary <- readLines(minilm_file("vocab.txt"), encoding = "UTF-8")
  animals <- "dog cat horse cow sheep lion tiger bear wolf rabbit monkey deer goat fox pig elephant"
  vehicles <- "car bus train truck van boat ship plane taxi tram jeep ferry bike wagon jet tractor"
  words <- unlist(strsplit(c(animals, vehicles), " "))
  kind <- factor(rep(c("animal", "vehicle"), each = 16))
  tokens <- function(rows) {
    ids <- matrix(match(cbind("[CLS]", words[rows], "[SEP]", "[PAD]"), vocabulary) - 1, ncol = 4)
    list(input_ids = ids, attention_mask = 1 * (ids > 0), token_type_ids = 0 * ids)
  }
  unseen <- c(13:16, 29:32)
  first <- tnr_cut(model, size = 4)[, 1, ]
  frozen <- tnr_fit(
    tokens(unseen), matrix(0, 8, 384), first,
    freeze = TRUE, epochs = 1, scale = FALSE
  )
  set.seed(1)
  fit <- tnr_fit(tokens(-unseen), kind[-unseen], tnr_dense(first, 2), epochs = 4, batch_size = 8)
  accuracy <- mean(predict(fit, tokens(unseen)) == kind[unseen])
  states <- tnr_run(model, tokens(unseen))[[1]]
  c(
    report_gap("MiniLM, frozen, against tnr_run()", predict(frozen, tokens(unseen)), states[, 1, ]),
    report("MiniLM's accuracy on new words", accuracy, accuracy >= 7 / 8)
  )
}

parts <- list(pytorch = beside_pytorch, resnet = resnet, minilm = minilm)
chosen <- grep(c(commandArgs(TRUE), "")[1], names(parts))
passed <- unlist(lapply(parts[chosen], function(part) part()))
if (length(passed) == 0 || !all(passed)) quit(status = 1)
