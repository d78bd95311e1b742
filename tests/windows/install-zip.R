# Installs the binary zip that is named into the empty library that the checks use.
folder <- file.path(Sys.getenv("TNR_CHECK_FOLDER"), "J\u00fcrgen M\u00fcller", "library")
stopifnot(dir.exists(folder), length(dir(folder)) == 0)
install.packages(commandArgs(trailingOnly = TRUE), folder, repos = NULL, type = "win.binary")
stopifnot(identical(dir(folder), "tnr"))
