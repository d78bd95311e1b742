# Times tnr_run() beside ONNX Runtime, on one file of ResNet-18 that PyTorch has exported. The two
# take turns, so that a busy machine slows both alike.

library(tnr)
source("measure.R")
peer_script <- c(python, "time_onnxruntime.py")

turns <- 11
tolerance <- 1e-4
# Long enough for the other side's threads to stop spinning.
pause <- 0.1

start_peer <- function(folder, threads, images) {
  writeBin(as.vector(aperm(images)), file.path(folder, "input"), size = 4)
  channel <- tempfile("replies", folder)
  system2("mkfifo", shQuote(channel))
  command <- shQuote(c(peer_script, folder, threads, dim(images)))
  requests <- pipe(paste(c(command, ">", shQuote(channel)), collapse = " "), "w")
  list(requests = requests, replies = fifo(channel, "r", blocking = TRUE))
}

time_peer <- function(peer, runs) {
  writeLines(as.character(runs), peer$requests)
  flush(peer$requests)
  reply <- readLines(peer$replies, 1)
  if (length(reply) == 0) stop("ONNX Runtime has stopped.", call. = FALSE)
  scan(text = reply, quiet = TRUE)
}

time_tnr <- function(model, images, runs) {
  seconds <- function(run) {
    start <- Sys.time()
    tnr_run(model, list(images = images))
    as.double(Sys.time()) - as.double(start)
  }
  vapply(0:runs, seconds, 0)[-1]
}

compare_runs <- function(model, folder, batch, threads) {
  images <- array(rnorm(batch * 3 * 224 * 224), c(batch, 3, 224, 224))
  peer <- start_peer(folder, threads, images)
  on.exit(lapply(peer, close))
  tnr_threads(threads)
  scores <- tnr_run(model, list(images = images))$scores
  runs <- ceiling(16 / batch)
  ours <- theirs <- NULL
  for (turn in seq_len(turns)) {
    theirs <- c(theirs, time_peer(peer, runs))
    Sys.sleep(pause)
    ours <- c(ours, time_tnr(model, images, runs))
    Sys.sleep(pause)
  }
  expected <- readBin(file.path(folder, "output"), "double", length(scores), size = 4)
  difference <- max(abs(as.vector(t(scores)) - expected))
  cat(sprintf(
    "%5d %7d %8.1f %13.1f %7.2f %11.1e\n", batch, threads, 1000 * median(ours),
    1000 * median(theirs), median(theirs) / median(ours), difference
  ))
  if (!isTRUE(difference <= tolerance)) stop("The results differ.", call. = FALSE)
}

folder <- tempfile("resnet")
dir.create(folder)
path <- file.path(folder, "model.onnx")
invisible(output_of(python, c("resnet_export.py", path)))
model <- tnr_read_onnx(path)

version <- output_of(python, c("-c", "import onnxruntime; print(onnxruntime.__version__)"))
cat("ResNet-18 at 224 x 224, ", tnr_devices()$name[1], ", ONNX Runtime ", version, "\n", sep = "")
cat("Median milliseconds a batch. Above a ratio of 1, tnr is faster.\n\n")
cat(sprintf(
  "%5s %7s %8s %13s %7s %11s\n", "batch", "threads", "tnr", "ONNX Runtime", "ratio", "difference"
))
set.seed(1)
for (batch in c(1, 16)) {
  for (threads in 1:2) compare_runs(model, folder, batch, threads)
}
