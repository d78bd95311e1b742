# A network without hidden layers is a linear model, which base R can fit too.
linear_fit <- function(x, y, ..., outputs = 1, epochs = 150, lr = 0.1) {
  set.seed(1)
  quick_fit(
    x, y, ...,
    model = function(x) tnr_dense(x, outputs), epochs = epochs, batch_size = NROW(x),
    optimizer = tnr_adam(lr, beta1 = 0.8), schedule = "cosine"
  )
}

# A fit whose weights do not move, so that its history describes its predictions.
frozen_fit <- function(x, y, ..., outputs = if (is.factor(y)) nlevels(y) else NCOL(y)) {
  set.seed(1)
  quick_fit(
    x, y, ...,
    model = function(x) tnr_dense(x, outputs), epochs = 1, batch_size = 7,
    optimizer = tnr_sgd(1e-30)
  )
}

# The weights after a few steps of plain gradient descent on all rows.
descended <- function(x, y, ..., outputs = if (is.factor(y)) nlevels(y) else NCOL(y)) {
  model <- function(x) tnr_dense(x, outputs)
  tnr_weights(before_and_after(x, y, model, tnr_sgd(0.1), 3, ...)$fit)
}

indicators_of <- function(y) outer(as.integer(y), seq_len(nlevels(y)), "==") + 0
