# A fit with all that a checkpoint has to carry. It names its packages, to run in a new process.
checkpointed_fit <- function(path, ..., data = datasets::iris, epochs = 12) {
  net <- tnr::tnr_input(4) |>
    tnr::tnr_dense(6) |>
    tnr::tnr_batch_norm("relu") |>
    tnr::tnr_dropout(0.3) |>
    tnr::tnr_dense(3)
  tnr::tnr_fit(
    Species ~ ., data,
    model = net, members = 2, optimizer = tnr::tnr_adam(0.05), schedule = "one_cycle",
    batch_size = 16, validation = 0.2, epochs = epochs, checkpoint = path, device = "cpu",
    verbose = FALSE, ...
  )
}

# Runs `fit`, a function of the callbacks, until `epoch` has been saved.
stop_after <- function(epoch, fit) {
  fail <- function(state) if (state$epoch > epoch) stop("enough")
  suppressMessages(tryCatch(fit(fail), tnr_error_callback = function(e) NULL))
}

# The value of `code`, which must say that it resumes.
resumed <- function(code) {
  testthat::expect_message(value <- code, "^Resuming from the checkpoint")
  value
}

# A fit whose formula, loss and metric read a list.
own_loss_fit <- function(path, settings = list(size = 2), ...) {
  tnr_fit(
    mpg ~ I(wt * settings$size), mtcars,
    model = function(x) tnr_dense(x, 1), loss = function(p, y) (p - y)^2 / settings$size,
    metrics = list(far = function(p, y) abs(p - y) > settings$size), epochs = 3, checkpoint = path,
    ...
  )
}
