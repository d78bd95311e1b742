# The package in tnrexample/, which uses tnr's C interface.

# R CMD check would take a name written in loadNamespace() for a dependency.
example_name <- "tnrexample"

example_library <- local({
  folder <- NULL
  function() {
    skip_on_cran()
    skip_if_not_installed("callr")
    skip_if_not(nzchar(Sys.which(c_compiler()[1])), "there is no C compiler")
    if (is.null(folder)) folder <<- install_example()
    folder
  }
})

c_compiler <- function() {
  skip_if_not(nzchar(Sys.which("make")), "there are no build tools")
  strsplit(tools::Rcmd(c("config", "CC"), stdout = TRUE), " +")[[1]]
}

# From a copy, so that no object file is left among the tests.
install_example <- function() {
  folder <- tempfile("library")
  sources <- withr::local_tempdir()
  dir.create(folder)
  file.copy(test_path("tnrexample"), sources, recursive = TRUE)
  options <- c("--no-test-load", "--no-byte-compile", paste0("--library=", folder))
  callr::rcmd("INSTALL", c(options, file.path(sources, "tnrexample")), fail_on_status = TRUE)
  folder
}

# Loads it until the test ends. Gives its functions, and `call()` for its routines by their names.
local_example <- function(frame = parent.frame()) {
  example <- as.list(loadNamespace(example_name, lib.loc = example_library()))
  example$call <- function(name, ...) .Call(example[[paste0("C_", name)]], ...)
  withr::defer(envir = frame, {
    if (trial_op %in% tnr_ops()$name) example$call("register_variant", trial_op, NULL)
    unloadNamespace("tnrexample")
  })
  example
}

trial_op <- "tnrexample::trial"

# A small network with `activation` between its layers, fitted to iris.
fit_with_activation <- function(activation, ..., epochs = 3, members = 1, device = "cpu") {
  set.seed(1)
  network <- tnr_input(4) |> tnr_dense(8) |> activation() |> tnr_dense(3)
  tnr_fit(
    as.matrix(datasets::iris[1:4]), datasets::iris$Species, network, ...,
    epochs = epochs, members = members, validation = 0, device = device, verbose = FALSE
  )
}

plain_swish <- function(x, beta = 1) x / (1 + exp(-beta * x))
plain_softclip <- function(x, limit = 1) x / sqrt(1 + (x / limit)^2)
