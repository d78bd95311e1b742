#' The default model for tables
#'
#' [tnr_fit()] uses this model for a data frame or matrix when it is given no other. Give it as
#' `model` to change its hidden layers and keep the rest.
#'
#' A plain network loses to a random forest on most tables. This one follows RealMLP (Holzmüller and
#' others, 2024) and the periodic features of Gorishniy and others (2022):
#'
#' * Numbers are centred by the median, divided by the interquartile range, and squeezed smoothly
#'   into -3 to 3, so that outliers do no harm. Like a forest, the model therefore does not follow a
#'   trend far beyond the training data.
#' * Each number is joined by three values that are learned from 16 cosines of it, which let the
#'   network find thresholds and bends. Tables of over 200 numbers go without. With
#'   `scale = FALSE`, numbers enter as they are.
#' * A factor becomes indicators, or with over 32 levels an embedding of 8 numbers.
#' * Each input has a learned scale, by which the network can ignore it.
#' * Five `members` are trained and averaged. Each validates on other rows (a fifth of a small
#'   table, at most a tenth of a large one) and is kept at its best epoch.
#'
#' Training is by AdamW, with a rate that rises to 0.006 and falls to zero. The number of epochs
#' follows from the table's size, so that most fits take a few seconds.
#'
#' @param units The number of units in each hidden layer.
#' @param activation Their activation, as in [tnr_activation()].
#' @param dropout The rate of [tnr_dropout()] after each. For classes, a quarter of it applies
#'   to the inputs too.
#' @return A description of the model, for [tnr_fit()].
#' @seealso [tnr_tables] for how columns are read.
#' @examples
#' tnr_fit(Species ~ ., iris, model = tnr_table_model(units = c(32, 32)))
#' @export
tnr_table_model <- function(units = c(128, 128, 128), activation = "silu", dropout = 0.15) {
  if (!is_whole(units) || any(units < 1 | units > .Machine$integer.max)) {
    stop_argument("units", "whole numbers from 1", units)
  }
  model <- list(
    units = as.integer(units), activation = check_activation(activation),
    dropout = check_number(dropout, "dropout", 0, 1, open = c(FALSE, TRUE))
  )
  structure(model, class = "tnr_table_model")
}

#' @export
print.tnr_table_model <- function(x, ...) {
  layers <- if (length(x$units) == 0) "none" else toString(x$units)
  activation <- if (is.character(x$activation)) paste0(", activation ", x$activation)
  writeLines(paste0("<tnr_table_model> hidden units ", layers, activation, ", dropout ", x$dropout))
  invisible(x)
}

most_indicators <- 32
most_periodic_numbers <- 200

table_network <- function(x, predictors, outcome, model) {
  x <- table_features(x, predictors$design, scaled = !is.null(predictors[["scale"]]))
  # Noise on the inputs helps classes, but blurs a number that they determine closely.
  if (outcome$kind == "classes" && model$dropout > 0) x <- tnr_dropout(x, model$dropout / 4)
  for (units in model$units) {
    x <- table_dense(x, units, model$activation)
    if (model$dropout > 0) x <- tnr_dropout(x, model$dropout)
  }
  # From zero, the first prediction is the mean, and the network adds only what the data ask for.
  table_dense(x, outcome$width, gain = 0)
}

table_dense <- function(x, units, activation = NULL, gain = 1) {
  layer <- open_layer(x, "dense", NULL)
  features <- count_features(layer)
  kernel <- table_weight("kernel", c(features, units), "uniform", gain * sqrt(3 / features))
  y <- engine_apply("linear", list(x, kernel, new_vector_weight("bias", units)))
  close_layer(layer, y, activation)
}

table_weight <- function(name, shape, init, spread = 0, ...) {
  new_weight(list(name = name, shape = shape, init = init, spread = spread, ...))
}

# `x` has the columns of the layout "codes", which `design` counts.
table_features <- function(x, design, scaled) {
  layer <- open_layer(x, "features", "features")
  columns <- function(places) x[, places, drop = FALSE]
  coded <- design$numbers + design$flags + seq_along(design$levels)
  few <- design$levels <= most_indicators
  parts <- c(
    if (design$numbers > 0) {
      numbers <- columns(seq_len(design$numbers))
      if (scaled) number_features(numbers) else list(numbers)
    },
    if (design$flags > 0) list(columns(design$numbers + seq_len(design$flags))),
    if (any(few)) list(indicator_features(columns(coded[few]), design$levels[few])),
    if (any(!few)) list(embedded_features(columns(coded[!few]), design$levels[!few]))
  )
  y <- engine_apply("concat", parts, list(axis = 2))
  scale <- table_weight("scale", c(1, dim(y)[2]), "ones", rate = 15, decay = FALSE)
  mark_layer(layer, y * scale)
}

number_features <- function(x) {
  # The bound keeps the square finite.
  x <- tnr_pmax(tnr_pmin(x, 1e6), -1e6)
  x <- x / sqrt(1 + x * x / 9)
  count <- dim(x)[2]
  if (count > most_periodic_numbers) {
    return(list(x))
  }
  periodic <- engine_apply("periodic", list(
    x,
    table_weight("frequency", c(count, 16), "normal", 2, decay = FALSE),
    table_weight("phase", c(count, 16), "uniform", pi, decay = FALSE),
    table_weight("mixing", c(count, 16, 3), "uniform", 0.15)
  ))
  list(x, engine_apply("reshape", list(periodic), list(shape = c(-1, 3 * count))))
}

# Numbers the levels of several factors in one run. Code 0, for an unseen level, stays.
joint_codes <- function(codes, levels) codes + sign(codes) * t(cumsum(levels) - levels)

indicator_features <- function(codes, levels) {
  engine_apply("indicators", list(joint_codes(codes, levels)), list(levels = sum(levels)))
}

embedded_features <- function(codes, levels) {
  table <- table_weight("embedding", c(sum(levels), 8), "normal", 0.05)
  embedded <- engine_apply("embedding", list(joint_codes(codes, levels), table))
  engine_apply("reshape", list(embedded), list(shape = c(-1, 8 * length(levels))))
}
