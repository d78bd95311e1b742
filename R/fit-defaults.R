# What tnr_fit() chooses when the user does not.

# A handful of held-out rows would pick the epoch by chance, and training would miss them.
default_validation <- function(rows) if (rows < 50) 0 else min(0.2, 10000 / rows)

clamp <- function(x, least, most) min(max(x, least), most)

# Small data need many passes to take enough steps; large data get there in few.
default_epochs <- function(rows, shape) {
  full_up_to <- if (length(shape) == 1) 1000 else 100
  round(clamp(200 * (full_up_to / rows)^0.4, 10, 200))
}

default_batch_size <- function(rows, shape) {
  clamp(2^round(log2(sqrt(rows))), 16, if (length(shape) == 1) 512 else 128)
}

default_optimizer <- function() tnr_adamw(lr = 3e-3, weight_decay = 0.1)

choose_settings <- function(data, loss, optimizer, epochs, batch_size, patience) {
  rows <- data$rows[["training"]]
  shape <- data$predictors$shape
  if (is.null(epochs)) epochs <- default_epochs(rows, shape)
  if (is.null(batch_size)) batch_size <- default_batch_size(rows, shape)
  epochs <- check_count(epochs, "epochs")
  list(
    loss = choose_loss(loss, data$outcome),
    optimizer = if (is.null(optimizer)) default_optimizer() else check_optimizer(optimizer),
    schedule = if (is.null(optimizer)) "one_cycle" else "constant",
    epochs = epochs,
    batch_size = as.integer(min(check_count(batch_size, "batch_size"), rows)),
    patience = choose_patience(patience, epochs, validating = data$rows[["validation"]] > 0)
  )
}

# The default is long, so that a noisy loss does not end the fit while the learning rate is high.
choose_patience <- function(patience, epochs, validating) {
  if (is.null(patience)) {
    return(max(10, ceiling(epochs / 3)))
  }
  if (identical(patience, Inf)) {
    return(patience)
  }
  patience <- check_count(patience, "patience")
  if (!validating) {
    stop_tnr(
      "argument", "`patience` needs validation rows, and this fit has none.",
      fix = "Set `validation` to a share such as 0.2, or leave `patience` out."
    )
  }
  patience
}

default_network <- function(x, outputs) {
  rank <- length(dim(x))
  if (rank %in% 3:5) x <- default_convolutions(x)
  if (rank > 2) x <- tnr_flatten(x)
  for (i in seq_len(if (rank %in% 3:5) 1 else 3)) {
    x <- x |> tnr_dense(128, activation = "relu") |> tnr_dropout(0.1)
  }
  tnr_dense(x, outputs)
}

# Halves each long axis until few positions are left. These are then flattened, not pooled, since
# it often matters where something is: the last steps of a series say most about the next.
default_convolutions <- function(x) {
  filters <- 32
  repeat {
    x <- tnr_conv(x, filters, kernel = 3, padding = "same", activation = "relu")
    extents <- dim(x)[-c(1, length(dim(x)))]
    if (all(extents < 8)) {
      return(x)
    }
    x <- tnr_pool(x, ifelse(extents < 8, 1, 2), padding = "same")
    filters <- 64
  }
}
