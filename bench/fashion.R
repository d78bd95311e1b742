# LeNet's test accuracy on Fashion-MNIST, from Debian's package dataset-fashion-mnist.

fashion_folder <- "/usr/share/datasets/fashion-mnist"
fashion_target <- 0.86

# An IDX file of bytes: 3 bytes, the rank, big-endian extents, then cells, last axis fastest.
read_idx <- function(name) {
  path <- file.path(fashion_folder, name)
  if (!file.exists(path)) stop(path, " is missing: install dataset-fashion-mnist.", call. = FALSE)
  connection <- gzfile(path, "rb")
  on.exit(close(connection))
  rank <- as.integer(readBin(connection, "raw", 4)[4])
  extents <- readBin(connection, "integer", rank, endian = "big")
  aperm(array(as.integer(readBin(connection, "raw", prod(extents))), rev(extents)))
}

read_fashion <- function(part) {
  images <- read_idx(paste0(part, "-images-idx3-ubyte.gz"))
  dim(images) <- c(dim(images), 1)
  list(images = images, labels = factor(read_idx(paste0(part, "-labels-idx1-ubyte.gz")), 0:9))
}

# `train` is a function of images and labels that returns list(fit, seconds).
check_fashion <- function(train) {
  training <- read_fashion("train")
  test <- read_fashion("t10k")
  set.seed(1)
  run <- train(training$images, training$labels)
  accuracy <- mean(predict(run$fit, test$images) == test$labels)
  cat(sprintf(
    "Fashion-MNIST: test accuracy %.4f after %d epochs, in %.1f s with tnr_threads(%d)\n",
    accuracy, nrow(run$fit$history), run$seconds, tnr::tnr_threads()
  ))
  if (accuracy < fashion_target) stop("The accuracy is below ", fashion_target, ".", call. = FALSE)
}
