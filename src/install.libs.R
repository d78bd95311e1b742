# R CMD check expects everything in libs/ to register routines with R, so the other libraries and
# the probe go to backends/. R supplies the names in capitals.
# nolint start: object_usage_linter.
install_files <- function(files, folder) {
  folder <- file.path(R_PACKAGE_DIR, folder)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  all(file.copy(files, folder, overwrite = TRUE))
}

engine <- c(paste0("tnr", SHLIB_EXT), Sys.glob("symbols.rds"))
if (!install_files(engine, paste0("libs", R_ARCH))) stop("tnr's engine could not be installed.")
# nolint end

mpi <- Sys.glob("generated/backends/tnr_mpi.*")
if (file.exists("generated/mpi.cpp") && (length(mpi) == 0 || !install_files(mpi, "backends"))) {
  message("tnr's MPI support could not be built. tnr will work in one process; see ?tnr_mpi.")
}

backends <- setdiff(Sys.glob("generated/backends/*"), mpi)
is_whole <- length(backends) == 2 || identical(basename(backends), "without-cuda")
if (!install_files(backends, "backends") || !is_whole) {
  message("tnr's GPU support could not be built. tnr will work on the CPU; see tnr_doctor().")
}
