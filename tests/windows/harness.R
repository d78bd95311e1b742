# The little that these checks need, since testthat cannot be built for the R under Wine.

check_folder <- Sys.getenv("TNR_CHECK_FOLDER")
user_name <- "J\u00fcrgen M\u00fcller"
.libPaths(file.path(check_folder, user_name, "library"))
library(tnr)
stopifnot(.Platform$OS.type == "windows")

failures <- new.env()

# Runs `code` on a computer of its own: a new folder, `root`, holds its profile and programs.
check <- function(title, code) {
  root <- normalizePath(tempfile(), "/", mustWork = FALSE)
  dir.create(file.path(root, user_name), recursive = TRUE)
  variables <- c(
    USERPROFILE = file.path(root, user_name), ProgramFiles = file.path(root, "Program Files"),
    PATH = R.home("bin"), TNR_CUDA_PATH = "", CUDA_HOME = "", CUDA_PATH = "", CONDA_PREFIX = ""
  )
  do.call(Sys.setenv, as.list(variables))
  run <- function(root) NULL
  body(run) <- substitute(code)
  error <- tryCatch(is.null(run(root)), error = conditionMessage)
  if (is.character(error)) failures[[title]] <- error
  cat(if (is.character(error)) c("  FAILED ", title, "\n", error) else c("  ok     ", title), "\n",
    sep = ""
  )
}

finish <- function() quit(status = as.integer(length(failures) > 0))

expect_equal <- function(actual, expected, tolerance = 0) {
  difference <- all.equal(expected, actual, tolerance = tolerance)
  if (!isTRUE(difference)) {
    stop(paste(c(difference, "Actual:", utils::capture.output(actual)), collapse = "\n"))
  }
}

expect_text <- function(lines, ...) {
  text <- paste(lines, collapse = "\n")
  for (part in c(...)) {
    if (!grepl(part, text, fixed = TRUE)) stop("\"", part, "\" is not in:\n", text)
  }
}

# Copies the mocks of each named kind into `folder`; later ones replace earlier ones.
add_mocks <- function(folder, ..., only = "") {
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  for (kind in c(...)) {
    files <- dir(file.path(check_folder, "mocks", kind), only, full.names = TRUE)
    stopifnot(length(files) > 0, file.copy(files, folder, overwrite = TRUE))
  }
  folder
}

put_on_path <- function(...) {
  Sys.setenv(PATH = paste(chartr("/", "\\", c(..., Sys.getenv("PATH"))), collapse = ";"))
}

# A whole set on PATH, with the files of these faults over it.
faulty_set <- function(root, ...) {
  folder <- add_mocks(file.path(root, "cuda"), "set", ...)
  put_on_path(folder)
  folder
}

# With no driver the doctor still examines each library. Its problems must be exactly these.
doctor_finds <- function(codes = character()) {
  report <- tnr::tnr_doctor()
  if (!identical(report$problems$code, c("driver_missing", codes))) {
    stop(paste(format(report), collapse = "\n"))
  }
  report$problems <- report$problems[-1, ]
  report
}

# The doctor must have taken the whole mock set, from these folders.
expect_set <- function(report, cuda, cudnn = cuda) {
  files <- c("nvrtc64_130_0.dll", "cublas64_13.dll", "cudnn64_9.dll")
  expect_equal(report$libraries$path[-1], file.path(c(cuda, cuda, cudnn), files))
  expect_equal(report$libraries$found[-1], c("13.0", "13.1.0", "9.19.0"))
}

expect_saved_predictions <- function() {
  saved <- readRDS("../testthat/fixtures/fit-version-1.rds")
  stopifnot(length(saved) > 0)
  for (case in saved) {
    expect_equal(predict(case$fit, case$newdata, case$type), case$predictions, tolerance = 1e-4)
  }
}
