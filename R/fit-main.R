#' Fit a neural network
#'
#' Trains a network on a data frame, matrix or array. With only the data, it chooses the network,
#' the loss, the scaling and when to stop.
#'
#' @section Data:
#' A factor, character or logical outcome is classification. A numeric vector is regression, and so
#' is a matrix of several outcomes, as in `cbind(a, b) ~ .`.
#'
#' Observations come first: images are (n, height, width, channels) and sequences are (n, steps,
#' features). In a data frame, each factor, character or logical column becomes one column of zeros
#' and ones for each value seen in training. Transformations in a formula, such as `log(x)` and
#' `poly(x, 2)`, are redone in [predict()][predict.tnr_fit]. A network finds interactions by
#' itself, so `a * b` and `a:b` both give it `a` and `b`.
#'
#' A missing or infinite predictor is an error that names its column. Rows with a missing outcome
#' are left out, with a warning that counts them.
#'
#' @section Reproducing and interrupting:
#' [set.seed()] reproduces a fit exactly on the CPU. Another number of threads changes it by
#' rounding only. After an interrupt, [tnr_last_fit()] gives the model so far. If the loss stops
#' being finite, the fit ends with an error of class `tnr_error_diverged`.
#'
#' @param x The predictors: a data frame, matrix, array, vector or tensor.
#' @param y The outcome, with an element or row for each observation.
#' @param formula A formula such as `y ~ .` or `y ~ log(a) + b`.
#' @param data A data frame with the formula's variables.
#' @param model A network built from [tnr_input()], or a function that takes the input symbol and
#'   returns the network, which saves counting columns. Its last layer has a unit for each class or
#'   outcome; the softmax for classes is added for you. The default has dense layers for a table,
#'   and convolutions for sequences, images and volumes.
#' @param ... With a formula, the arguments from `model` on. Anything else is an error.
#' @param loss `"cross_entropy"` for classes; `"squared"` (the default), `"absolute"` or `"huber"`
#'   for numbers. Huber's loss is half the squared error up to an error of 1, and linear beyond.
#'   Losses are worked out on the scaled outcome.
#' @param optimizer One of the [optimizers][tnr_optimizers]. The default is AdamW with a learning
#'   rate that rises briefly, then falls to zero by the last epoch.
#' @param epochs The most passes over the training rows. The default falls from 200 to 10 as the
#'   data grow. With `validation = 0`, exactly this many are run.
#' @param batch_size The number of rows in a step. The default grows from 16 to 512 with the data.
#' @param validation The share of rows to hold out, drawn class by class; or separate data, as
#'   `list(x, y)` or, with a formula, as a data frame. The fit keeps the weights of the epoch with
#'   the lowest loss on them. The default is a fifth of the rows, at most 10,000 of them, and none
#'   where there are fewer than 50 rows.
#' @param patience Training stops after this many epochs in a row without a lower validation loss.
#'   The default is half of `epochs`, and at least 10. `Inf` runs every epoch.
#' @param scale `"auto"` or `TRUE` standardises numeric predictors and outcomes, and `predict()`
#'   undoes it. An array has one mean and deviation for each position on its last axis. `FALSE`
#'   uses the numbers as they are.
#' @param device `"cpu"`, `"cuda"` for the first NVIDIA GPU, or `"cuda:N"` for another, from 0.
#'   `"auto"` takes a GPU that works, unless the job is small or R has been forked. A fit made on
#'   one device can be used on any other. See [tnr_doctor()] and [tnr_gpu_options()].
#' @param verbose Whether to show a progress bar and a closing line. Knitted documents get neither.
#' @return A fit, for [predict()][predict.tnr_fit], [summary()][summary.tnr_fit],
#'   [plot()][plot.tnr_fit] and [tnr_weights()]. It is plain R data without the training rows, so
#'   [saveRDS()] works. `fit$history` has a row for each epoch, with `epoch`, `loss`, the mean
#'   learning rate `lr`, and where they apply `accuracy`, `validation_loss` and
#'   `validation_accuracy`. `fit$epoch` is the epoch whose weights were kept.
#' @examples
#' set.seed(1)
#' fit <- tnr_fit(Species ~ ., iris)
#' fit
#' predict(fit, iris[c(1, 51, 101), ], type = "prob")
#'
#' # Your own network, on a matrix
#' x <- as.matrix(mtcars[c("wt", "hp")])
#' net <- tnr_input(2) |> tnr_dense(16, activation = "relu") |> tnr_dense(1)
#' tnr_fit(x, mtcars$mpg, model = net, epochs = 50, optimizer = tnr_adam(0.01), validation = 0)
#' @export
tnr_fit <- function(x, ...) {
  if ("formula" %in% ...names()) {
    return(if (missing(x)) tnr_fit.formula(...) else tnr_fit.formula(data = x, ...))
  }
  UseMethod("tnr_fit")
}

#' @rdname tnr_fit
#' @export
tnr_fit.formula <- function(formula, data = NULL, ...) {
  variables <- read_formula(formula, data)
  tnr_fit.default(x = variables, y = formula_outcome(variables, variables$data), ...)
}

#' @rdname tnr_fit
#' @export
tnr_fit.default <- function(x, y, model = NULL, ..., loss = NULL, optimizer = NULL, epochs = NULL,
                            batch_size = NULL, validation = NULL, patience = NULL, scale = "auto",
                            device = "auto", verbose = interactive()) {
  check_no_dots("tnr_fit()", setdiff(names(formals()), "..."), ...)
  if (missing(x) || missing(y) || inherits(y, "formula")) {
    stop_tnr(
      "argument", "tnr_fit() needs a formula and then the data, or predictors and then an outcome.",
      fix = "For example: tnr_fit(Species ~ ., iris), or tnr_fit(iris[1:4], iris$Species)."
    )
  }
  verbose <- check_flag(verbose, "verbose")
  resolve_device(device) # a missing GPU is reported before the data are worked on
  data <- prepare_data(x, y, validation, check_scale(scale))
  settings <- choose_settings(data, loss, optimizer, epochs, batch_size, patience)
  graph <- prepare_network(model, data)
  # The backward pass costs about two forward ones.
  work <- 3 * operations_per_row(graph) * data$rows[["training"]] * settings$epochs
  device <- resolve_device(device, work)
  train_network(new_fit(graph, data, settings, device), data, verbose)
}

check_scale <- function(scale) {
  if (identical(scale, "auto")) {
    return(TRUE)
  }
  if (!isTRUE(scale) && !isFALSE(scale)) stop_argument("scale", "\"auto\", TRUE or FALSE", scale)
  scale
}
