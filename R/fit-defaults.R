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

# Decay adds up over the steps, so a long fit gets less of it in each.
default_optimizer <- function(steps, shape) {
  lr <- if (length(shape) == 1) 5e-3 else 2e-3
  tnr_adamw(lr, weight_decay = min(0.3, signif(5 / (lr * steps), 2)))
}

default_members <- function(data, model) 1

choose_settings <- function(data, graph, given) {
  rows <- if (is.na(data$rows[["training"]])) 1e6 else data$rows[["training"]]
  shape <- data$predictors$shape
  epochs <- if (is.null(given$epochs)) default_epochs(rows, shape) else given$epochs
  batch_size <- if (is.null(given$batch_size)) default_batch_size(rows, shape) else given$batch_size
  epochs <- check_count(epochs, "epochs")
  batch_size <- as.integer(min(check_count(batch_size, "batch_size"), rows))
  steps <- epochs * ceiling(rows / batch_size)
  chosen <- !is.null(given$optimizer)
  schedule <- read_schedule(given$schedule)
  list(
    loss = choose_loss(given$loss, data$outcome),
    optimizer = if (chosen) check_optimizer(given$optimizer) else default_optimizer(steps, shape),
    schedule = if (!is.null(schedule)) schedule else if (chosen) "constant" else "one_cycle",
    epochs = epochs,
    batch_size = batch_size,
    patience = choose_patience(given$patience, epochs, validating = data$rows[["validation"]] > 0),
    metrics = read_metrics(given$metrics, data$outcome)
  )
}

# The default is long, so that a noisy loss does not end the fit while the learning rate is high.
choose_patience <- function(patience, epochs, validating) {
  if (is.null(patience)) {
    return(max(10, ceiling(epochs / 2)))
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

default_network <- function(x, data) {
  rank <- length(dim(x))
  if (rank %in% 3:5) {
    x <- x |> default_convolutions() |> tnr_flatten() |> tnr_dropout(0.2) |> default_hidden()
  } else {
    if (rank > 2) x <- tnr_flatten(x)
    x <- x |> default_hidden() |> default_hidden() |> default_hidden()
  }
  tnr_dense(x, data$outcome$width)
}

# With the activation apart, the weights start by Glorot's rule. They are then smaller than by He's,
# and the network is smoother, which is the safer guess on few rows.
default_hidden <- function(x) x |> tnr_dense(128) |> tnr_activation("relu")

# Halves each long axis until few positions are left. These are then flattened, not pooled, since
# it often matters where something is. In a series the exact step matters too, so it is shortened
# by strides rather than by maxima.
default_convolutions <- function(x) {
  is_series <- length(dim(x)) == 3
  filters <- if (is_series) 32 else 16
  repeat {
    halving <- ifelse(dim(x)[-c(1, length(dim(x)))] < 8, 1, 2)
    x <- if (is_series) {
      tnr_conv(x, filters, kernel = 5, stride = halving, padding = "same") |> tnr_activation("silu")
    } else {
      tnr_conv(x, filters, kernel = 3, padding = "same", activation = "relu")
    }
    if (all(halving == 1)) {
      return(x)
    }
    if (!is_series) x <- tnr_pool(x, halving, padding = "same")
    filters <- min(2 * filters, 64)
  }
}
