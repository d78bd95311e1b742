# Running tnr in a fresh R on the stand-in for NVIDIA's libraries, which has no GPU behind it.

built_stand_in <- function() {
  skip_on_cran()
  skip_on_os(c("windows", "mac"))
  skip_if_not_installed("callr")
  script <- test_path("..", "device", "stand-in", "build")
  skip_if_not(file.exists(script), "the stand-in is not part of the built package")
  headers <- file.path(Sys.getenv("CUDA_HOME", "/usr/local/cuda"), "include", "cudnn.h")
  skip_if_not(file.exists(headers), "the stand-in needs the headers of CUDA and cuDNN")
  folder <- file.path(normalizePath(test_path("..", "..")), "build", "stand-in")
  stopifnot(system2(script, shQuote(folder), stdout = FALSE) == 0)
  folder
}

# Calls `job` there, with `variables` added to the environment.
on_stand_in <- function(job, ..., variables = character()) {
  folder <- built_stand_in()
  callr::r(job, list(...), env = c(
    callr::rcmd_safe_env(), variables,
    LD_LIBRARY_PATH = file.path(folder, "driver"), TNR_CUDA_PATH = file.path(folder, "libs"),
    R_USER_CACHE_DIR = tempfile(), R_USER_CONFIG_DIR = tempfile()
  ))
}
