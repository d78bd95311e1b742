# Computers with faults. Each is a folder that holds a home, a driver and NVIDIA's libraries.

# Has no driver, and an empty folder `libs` that TNR_CUDA_PATH names. It lasts as long as the test.
bare_computer <- function(libs = "libs", env = parent.frame()) {
  skip_on_cran()
  skip_on_os(c("windows", "mac", "solaris"))
  skip_if_not_installed("callr")
  root <- normalizePath(withr::local_tempdir(.local_envir = env))
  computer <- list(root = root, driver = file.path(root, "driver"), libs = file.path(root, libs))
  for (folder in c(computer[-1], file.path(root, "home"))) {
    dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  }
  computer
}

# Has the stand-in's driver and a whole set. `...` are options of the stand-in's build script.
gpu_computer <- function(..., libs = "libs", env = parent.frame()) {
  computer <- bare_computer(libs, env)
  file.copy(file.path(built_stand_in(), "driver", "libcuda.so.1"), computer$driver)
  add_set(computer$libs, ...)
  computer
}

built_set <- function(...) {
  stand_in <- built_stand_in()
  if (...length() == 0) {
    return(file.path(stand_in, "libs"))
  }
  set <- file.path(tempdir(), paste0("set", paste0(c(...), collapse = "")))
  script <- test_path("..", "device", "stand-in", "build")
  stopifnot(dir.exists(set) || system2(script, shQuote(c(..., "--libs", set, stand_in))) == 0)
  set
}

# Puts the files of a stand-in set whose names match `only` in `folder`.
add_set <- function(folder, ..., only = "") {
  set <- built_set(...)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  stopifnot(file.copy(list.files(set, only, full.names = TRUE), folder, overwrite = TRUE))
  folder
}

# Puts a stand-in NCCL in `folder`, and returns its path. `...` are as for add_set().
add_nccl <- function(folder, ...) {
  file <- file.path(paste0(built_set(...), "-nccl"), "libnccl.so.2")
  skip_if_not(file.exists(file), "the stand-in needs NCCL's header")
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  stopifnot(file.copy(file, folder, overwrite = TRUE))
  file.path(folder, basename(file))
}

# Compiles mocks/<source>.c, once a run, and copies it to `path`.
add_mock <- function(path, source, flags = character()) {
  flags <- c(flags, paste0("-Wl,-soname,", basename(path)))
  built <- file.path(tempdir(), make.names(paste(c(source, basename(flags)), collapse = "")))
  if (!file.exists(built)) {
    compiler <- system2(file.path(R.home("bin"), "R"), c("CMD", "config", "CC"), stdout = TRUE)
    words <- c("-shared", "-fPIC", "-o", built, test_path("mocks", paste0(source, ".c")), flags)
    stopifnot(system(paste(c(compiler, shQuote(words)), collapse = " ")) == 0)
  }
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  stopifnot(file.copy(built, path, overwrite = TRUE))
  path
}

add_cudnn_7 <- function(folder, name = "libcudnn.so.7") {
  add_mock(file.path(folder, name), "cudnn", "-DVERSION=7102")
}

# tnr opens every part of cuDNN that it finds, so this one needs no other file changed.
add_unruly_part <- function(computer) add_mock(in_libs(computer, "libcudnn_unruly.so.9"), "unruly")

in_libs <- function(computer, name) file.path(computer$libs, name)

driver_of <- function(computer) file.path(computer$driver, "libcuda.so.1")

remove_files <- function(computer, pattern) {
  paths <- list.files(computer$libs, pattern, full.names = TRUE)
  stopifnot(length(paths) > 0, file.remove(paths))
}

edit_bytes <- function(path, edit) {
  writeBin(edit(readBin(path, "raw", file.size(path))), path)
  path
}

# Gives the computer a copy of the installed tnr that a test may damage. Returns its backends/.
add_own_tnr <- function(computer) {
  library <- file.path(computer$root, "library")
  dir.create(library)
  stopifnot(file.copy(system.file(package = "tnr"), library, recursive = TRUE))
  file.path(library, "tnr", "backends")
}

# The real toolkit's folder of libraries.
real_toolkit <- function() {
  folder <- file.path(Sys.getenv("CUDA_HOME", "/usr/local/cuda"), "lib64")
  wanted <- file.path(folder, c("libcudnn.so.9", "libcudnn_graph.so.9"))
  skip_if_not(all(file.exists(wanted)), "there is no CUDA toolkit with cuDNN 9 here")
  folder
}

# A real driver is found wherever a test points tnr.
skip_if_real_driver <- function() skip_if(engine_has_driver(), "this computer has a real driver")
