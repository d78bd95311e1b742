#' Fit a neural network
#'
#' Trains a neural network on a data frame, matrix or array. If you give only the data, as in
#' `tnr_fit(price ~ ., houses)`, it chooses the network, the loss, the scaling and when to stop.
#'
#' @section How training works:
#' A network's *weights* are the numbers that it learns, like the coefficients of a regression.
#' Training takes a few rows at a time, called a *batch*. After each batch it takes one *step*: it
#' adjusts the weights to lower the *loss*, which measures how wrong the predictions are. The
#' *learning rate* sets the size of the steps. One pass through all the training rows is an *epoch*.
#'
#' Some rows are *held out*, which means that the network does not train on them. These *validation*
#' rows show how well it predicts new data, and the fit keeps the weights from the epoch that
#' predicted them best.
#'
#' A fit can have several *members*. These are copies of the network that are trained separately,
#' and whose predictions are averaged. The default model for a table has five members, and each
#' holds out different rows.
#'
#' @section Data:
#' A factor, character or logical outcome gives classification, and a numeric outcome gives
#' regression. To predict several numbers at once, give a matrix, as in `cbind(a, b) ~ .`. The
#' outcome can also be a numeric array, such as the images of an autoencoder, if the network's
#' output has the same shape. Rows with a missing outcome are left out, with a warning that counts
#' them.
#'
#' See [tnr_losses] for counts, amounts and offsets, and [tnr_survival] for censored times.
#' [tnr_outcomes] covers several labels for each row, a class for each pixel or each step of a
#' sequence, and several outcomes of different kinds.
#'
#' A data frame needs no preparation, and may have factors, dates and missing values: see
#' [tnr_tables]. By default it gets [a model made for tables][tnr_table_model]. That model *embeds*
#' a factor with many levels, which means that it learns a few numbers to stand for each level. In
#' your own network, [tnr_embedding()] does that.
#'
#' A column that holds the outcome or the case weights is not used as a predictor, unless you name
#' it as one in a formula. The same goes for a column from which your call computes them:
#' `tnr_fit(d, log(d$price))` does not use `price` as a predictor. If `x` is a matrix with a named
#' column of either kind, you get an error instead.
#'
#' In an array, the first dimension (or *axis*) runs over the observations. Images have the
#' dimensions (n, height, width, channels), and sequences have (n, steps, features). Use a list for
#' sequences of unequal length. If `model` has several inputs, use a list with the data for each.
#' [tnr_images()] reads a folder of images. Data larger than memory can come from [a
#' function][tnr_batches].
#'
#' @section Rows that belong together:
#' Rows from one person, school or site resemble each other. If rows are held out at random, the fit
#' is tested on people whom it has already seen, so the printed results are far better than you will
#' get for new people. `validation = ~id` prevents this: each member holds out either all the rows
#' of an `id` or none of them. The column `id` is then not used as a predictor, unless the model's
#' formula names it.
#'
#' To choose the validation rows yourself, such as the latest year, give a logical vector or a
#' formula such as `validation = ~ year == 2024`. No member trains on those rows.
#'
#' @section Sequences of very different lengths:
#' A few long sequences do not slow down the others. Each batch is drawn at random as usual, but its
#' short and long sequences are computed separately and then combined into one step. This is not
#' done if you use batch normalisation, `hooks`, or a loss or metric of your own. Every sequence in
#' a batch then takes as long as the longest.
#'
#' @section A last layer with bounds:
#' If your network ends in an activation with a limited range, the predictions stay in that range,
#' in the outcome's own units. So a sigmoid gives numbers from 0 to 1, and a softplus gives positive
#' ones. An outcome that lies well outside that range is an error. For classes, outputs from 0 to 1
#' are taken as probabilities, and divided by their sum. With the `"poisson"` loss, a last layer
#' that is always positive is taken as the mean itself, not as its logarithm.
#'
#' @section Reproducing and interrupting:
#' [set.seed()] reproduces a fit exactly on the CPU. With a different number of threads, the results
#' differ only by rounding. If you interrupt training, [tnr_last_fit()] gives the model so far. If
#' the loss becomes `NaN` or infinite, training ends with an error of class `tnr_error_diverged`. A
#' fit that predicts the same for every row gives a warning of class `tnr_warning_collapsed`.
#'
#' @param x The predictors: a data frame, matrix, sparse matrix, array, vector or tensor; a list of
#'   sequences or of several inputs; [tnr_images()]; or [a function that gives
#'   batches][tnr_batches].
#' @param y The outcome, with an element or row for each observation. Leave it out if `x` is a
#'   function that gives batches, or images that have a folder for each class or have masks.
#' @param formula A formula such as `y ~ .` or `y ~ log(a) + b`.
#' @param data A data frame with the formula's variables.
#' @param model The network to train. The default for a table is [tnr_table_model()]. For sequences,
#'   images and volumes, a network is chosen to suit their shape. You can also give:
#' * A network built from [tnr_input()]. Its last layer needs a unit for each class or outcome. The
#'   softmax, which turns the results for classes into probabilities, is added for you.
#' * A function that builds such a network on the input that it is given, as in
#'   `function(x) x |> tnr_dense(16, "relu") |> tnr_dense(1)`. You then need not count the columns.
#' * An earlier fit, to [continue its training][tnr_control].
#' * A model from [tnr_pretrained()], to train it further on your data (fine-tuning). To start from
#'   an imported model, use [tnr_cut()].
#' @param ... With a formula, any other argument on this page except `x` and `y`, such as `epochs`.
#'   Anything else is an error.
#' @param loss By default `"cross_entropy"` for classes and `"squared"` for numbers. See
#'   [tnr_losses] for counts, quantiles and your own function.
#' @param loss_weights For several outcomes, how much each one's loss counts, as in `c(price = 2)`.
#' @param optimizer The [rule that adjusts the weights][tnr_optimizers] at each step. The default is
#'   AdamW with a learning rate that rises briefly, then falls to zero by the last epoch.
#' @param epochs The maximum number of passes through the training rows. The default is up to 200
#'   for small data, and 10 or fewer for very large data. With `validation = 0`, training does not
#'   stop early, so exactly this many are run.
#' @param batch_size The number of rows used for each step. The default grows with the size of the
#'   data. It starts from 32 for the model for tables, and from 16 for most other networks.
#' @param validation Which rows to hold out of training. The fit keeps the weights of the epoch with
#'   the lowest loss on these rows. Give one of:
#' * A proportion, such as `0.2`, to hold out random rows. The same proportion is taken from each
#'   class. `0` trains on every row.
#' * A formula such as `~id`, to hold out whole groups.
#' * A logical vector, to hold out the rows where it is `TRUE`.
#' * Separate data, as `list(x, y)`, `list(x, y, weights)` or a [batch function][tnr_batches]. If
#'   the model has a formula, you can give a data frame.
#'
#' By default each member holds out a fifth of the rows, up to 10,000 rows. A network of your own
#' holds out none if there are fewer than 50 rows. A pretrained model, or a network of your own with
#' several members, may hold out less than a fifth, but at least a tenth.
#' @param patience Training stops after this many epochs in a row without a lower validation loss.
#'   The default is half of `epochs`, and at least 10. `Inf` runs every epoch.
#' @param scale `"auto"` or `TRUE` standardises numeric predictors and outcomes. `predict()` still
#'   gives results in the outcome's own units. The model for tables is designed for scaled
#'   predictors, and scales them by their medians and quartiles. An array is standardised separately
#'   for each position on its last axis, such as each colour of an image. `FALSE` uses the numbers
#'   as they are. The inputs of an imported model are never scaled.
#' @param weights,class_weights How much each row and each class counts: see [tnr_losses]. With a
#'   formula, `weights` may be a column of `data`.
#' @param na.action By default, missing predictors are filled in, and the network is told which
#'   values were missing. [na.omit()] and `na.exclude()` leave out rows with a missing predictor or
#'   case weight, and `na.fail()` makes them an error.
#' @param members The number of copies of the network to [train and average][tnr_control]. The
#'   default is 5 for the model for tables, and 1 for other networks.
#' @param metrics Further measures of the fit to record after each epoch, such as `"mae"`: see
#'   [tnr_losses].
#' @param schedule How the learning rate changes: see [tnr_schedules].
#' @param callbacks [Functions to call after each epoch][tnr_callbacks].
#' @param freeze The names of [layers whose weights must not change][tnr_control] in training.
#' @param checkpoint A file in which to save progress after each epoch. If R crashes or is closed,
#'   running the same call again [resumes from that file][tnr_read_checkpoint].
#' @param steps_per_epoch Where `x` is [a function][tnr_batches], the maximum number of batches in
#'   an epoch.
#' @param keep_fitted Whether to keep the [fitted values][fitted.tnr_fit] and the outcomes in the
#'   fit. With `FALSE`, the fit stores [no values or names of single rows][tnr_saving], even if you
#'   continue its training later.
#' @param device `"cpu"`, `"cuda"` for the first NVIDIA GPU, or `"cuda:1"` for the second, and so
#'   on. `"auto"` uses a GPU if there is one that works. It stays on the CPU if the job or its steps
#'   are small, and in a forked R process such as those of `parallel::mclapply()`. A fit made on one
#'   device can be used on any other. See [tnr_doctor()] and [tnr_gpu_options()].
#' @param verbose Whether to show a progress bar and a closing line. A fit that takes more than five
#'   seconds also draws its learning curves in the plot pane as they grow. To turn only the plot
#'   off, run `options(tnr.live_plot = FALSE)`. A knitted document gets none of these.
#' @param distribute [tnr_mpi()], to [train in several processes][tnr_distribute] at once.
#' @param hooks A hook that another package has made through tnr's C interface, or a list of them.
#'   Each sees the gradients of every step, and may change them. See `vignette("c-interface")`.
#' @return A fit, for [predict()][predict.tnr_fit], [summary()][summary.tnr_fit],
#'   [plot()][plot.tnr_fit] and [tnr_weights()]. You can save it with [saveRDS()]. It does not
#'   contain your predictors.
#'
#' `fit$history` is a data frame with a row for each epoch. Its columns are `epoch`, the `loss` and
#' the metrics on the training rows, the same on the validation rows (`validation_loss` and so on),
#' and the mean learning rate `lr`. `fit$epoch` is the epoch whose weights were kept.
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
  if (!"formula" %in% ...names()) UseMethod("tnr_fit")
  call <- match.call(function(...) NULL)
  if ("x" %in% names(call)) {
    names(call)[names(call) == "x"] <- "data"
    call[[1]] <- tnr_fit.formula
    return(eval(call, parent.frame()))
  }
  UseMethod("tnr_fit", y ~ x)
}

#' @rdname tnr_fit
#' @export
tnr_fit.formula <- function(formula, data = NULL, ..., weights = NULL, distribute = NULL) {
  if ("y" %in% ...names()) {
    stop_tnr(
      "argument", "With a formula, the outcome is on the left of `~`, so `y` is not used.",
      fix = "Leave `y` out. The data frame goes in `data`."
    )
  }
  call <- match.call()
  caller <- parent.frame()
  frame <- with_communicator(
    new_communicator(distribute),
    read_model_frame(formula, data, weights, substitute(weights), caller, call)
  )
  tnr_fit.default(x = frame, y = frame$y, ..., weights = frame$weights, distribute = distribute)
}

#' @rdname tnr_fit
#' @export
tnr_fit.default <- function(x, y, model = NULL, ..., loss = NULL, optimizer = NULL, epochs = NULL,
                            batch_size = NULL, validation = NULL, patience = NULL, scale = "auto",
                            weights = NULL, class_weights = NULL,
                            na.action = NULL, # nolint: object_name_linter.
                            members = NULL, metrics = NULL, schedule = NULL, callbacks = NULL,
                            freeze = NULL, checkpoint = NULL, steps_per_epoch = NULL,
                            keep_fitted = NULL, device = "auto", verbose = interactive(),
                            distribute = NULL, hooks = NULL, loss_weights = NULL) {
  names <- setdiff(names(formals()), "...")
  call <- match.call()
  env <- environment()
  caller <- parent.frame()
  comm <- new_communicator(distribute)
  with_communicator(comm, {
    check_no_glm_arguments(...names())
    check_no_dots("tnr_fit()", names, ...)
    if (missing(x)) stop_no_data(NULL)
    if (missing(y)) y <- own_outcome(x)
    if ((is.null(y) && !is.function(x)) || inherits(y, "formula")) stop_no_data(x)
    frame <- if (inherits(x, "tnr_model_frame")) x
    arguments <- new_arguments(sapply(names[-(1:2)], get, env, simplify = FALSE), comm, frame, call)
    arguments["validation"] <- list(read_chosen(validation, frame$variables$data %||% x))
    check_batch_arguments(x, y, arguments)
    arguments <- agree_on_arguments(comm, arguments)
    if (!is.null(frame)) {
      x <- frame$variables
    } else if (is.null(arguments$earlier)) {
      x <- without_leaks(x, y, weights, list(y = call$y, weights = call$weights), caller)
    }
    x <- without_column(x, grouping_column(validation))
    with_first_seed(comm, fit_network(x, y, arguments))
  })
}

fit_network <- function(x, y, arguments) {
  comm <- arguments$comm
  rank_device(comm, arguments$device) # a missing GPU is reported before the data are worked on
  checkpoint <- if (!is.null(arguments$checkpoint)) open_checkpoint(comm, arguments$checkpoint)
  arguments$pads_alike <- isTRUE(checkpoint$saved$pads_alike)
  data <- prepare_as_saved(checkpoint$saved, y, arguments$frame, function(y) {
    if (is.function(x)) prepare_batches(x, arguments) else prepare_data(x, y, arguments)
  })
  if (!is.null(arguments$freeze)) data$graph <- freeze_layers(data$graph, arguments$freeze)
  settings <- choose_settings(data, arguments)
  device <- device_for_training(data, settings, arguments)
  fit <- agree_on_fit(comm, new_fit(data, settings, device, arguments))
  if (!is.null(checkpoint)) {
    checkpoint <- sign_checkpoint(checkpoint, fit, run_parts(fit, data, arguments, x))
  }
  verbose <- arguments$verbose && is_first_rank(comm)
  fit <- train_network(new_run(fit, data, arguments, list(
    early_stopping_callback(arguments$earlier), users_callback(arguments$callbacks, comm),
    blend_callback(fit), checkpoint_callback(checkpoint),
    if (verbose) progress_callback(environment()),
    if (verbose && wants_live_curves()) live_curves_callback()
  )))
  if (!is.function(x)) fit <- finish_fit(fit, data, arguments)
  if (has_collapsed(fit, data$dataset)) fit$collapsed <- TRUE
  # The ranks' own fits differ in their device, and may in their call.
  last_fit$fit <- broadcast_value(comm, fit)
  if (isTRUE(last_fit$fit[["collapsed"]])) warn_collapsed(fit)
  last_fit$fit
}

device_for_training <- function(data, settings, arguments) {
  # The backward pass costs about two forward ones.
  row_work <- 3 * operations_per_row(data$graph)
  # Early stopping may leave no more than these.
  epochs <- min(settings$epochs, if (data$rows[["validation"]] > 0) settings$patience + 1)
  work <- row_work * training_rows(data) * epochs * data$members
  device <- rank_device(arguments$comm, arguments$device, work, row_work * settings$batch_size)
  agree_on_device(arguments$comm, device, arguments$device)
}
