# Sequence networks on Fashion-MNIST, each image read as 28 steps of 28 values.

library(tnr)
source("fashion.R")

sequence_target <- 0.78

attention_block <- function(x) {
  x <- tnr_position(tnr_dense(x, 64))
  x <- tnr_layer_norm(x + tnr_attention(x, heads = 4))
  x <- tnr_layer_norm(x + tnr_dense(tnr_dense(x, 128, activation = "relu"), 64))
  tnr_global_pool(x)
}

encoders <- list(
  "LSTM" = function(x) tnr_lstm(x, 64),
  "Bidirectional GRU" = function(x) tnr_gru(x, 64, bidirectional = TRUE),
  "Attention block" = attention_block
)

training <- read_fashion("train")
test <- read_fashion("t10k")
rows <- 1:20000
x <- training$images[rows, , , 1]

accuracies <- vapply(names(encoders), function(name) {
  net <- tnr_dense(encoders[[name]](tnr_input(c(28, 28))), 10)
  set.seed(1)
  time <- system.time(fit <- tnr_fit(
    x, training$labels[rows],
    model = net, epochs = 6, validation = 0, device = "cpu", verbose = FALSE
  ))
  accuracy <- mean(predict(fit, test$images[, , , 1]) == test$labels)
  cat(sprintf(
    "%s: test accuracy %.4f after %d epochs, in %.1f s (%.1f s of CPU) with tnr_threads(%d)\n",
    name, accuracy, nrow(fit$history), time[["elapsed"]], sum(time[1:2]), tnr_threads()
  ))
  accuracy
}, 0)
if (any(accuracies < sequence_target)) {
  stop("An accuracy is below ", sequence_target, ".", call. = FALSE)
}
