# Published weights, fetched once into the user's cache.

model_cache <- function() file.path(tools::R_user_dir("tnr", "cache"), "models")

hub_url <- function(repository, file) {
  endpoint <- sub("/+$", "", trimws(Sys.getenv("HF_ENDPOINT")))
  if (!nzchar(endpoint)) endpoint <- "https://huggingface.co"
  paste(endpoint, repository, "resolve/main", file, sep = "/")
}

# Returns read(path) for the cached copy of a `remote`, which is list(url, name, what, megabytes,
# by_hand). `read` raises a format error for a wrong file, which is then never kept.
read_cached <- function(remote, read, verbose) {
  path <- file.path(model_cache(), remote$name)
  if (file.exists(path)) {
    value <- if (is_as_downloaded(path)) tryCatch(read(path), tnr_error_format = function(e) NULL)
    if (!is.null(value)) {
      return(value)
    }
    message("The copy in ", quote_path(path), " is damaged, so it is fetched again.")
  }
  if (verbose) {
    message("Downloading ", remote$what, " (", remote$megabytes, " MB) to ", quote_path(path), ".")
  }
  tryCatch(
    download_to_cache(remote, path, read, verbose),
    interrupt = function(e) stop_download(remote, "it was interrupted", "Run it again.")
  )
}

# Damage among the numbers leaves a file readable. One that was put there by hand has no checksum.
is_as_downloaded <- function(path) {
  record <- paste0(path, ".md5")
  !file.exists(record) || identical(readBin(record, "raw", 32), checksum_of(path))
}

checksum_of <- function(path) charToRaw(tools::md5sum(path))

download_to_cache <- function(remote, path, read, verbose) {
  folder <- dirname(path)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  # A name of its own, since parallel workers may all download at once.
  partial <- tempfile("download-", folder, ".tnr-partial")
  on.exit(unlink(partial, expand = FALSE))
  if (!suppressWarnings(file.create(partial))) stop_unwritable_cache(remote)
  problems <- download_problems(remote, partial, verbose)
  if (length(problems) > 0) stop_failed_download(remote, problems)
  value <- tryCatch(read(partial), tnr_error_format = function(e) {
    stop_download(
      remote, "what arrived is incomplete, or is another file",
      "A proxy or a sign-in page may have answered instead, or the disk may be full."
    )
  })
  replace_file(paste0(path, ".md5"), checksum_of(partial))
  # Windows refuses while another worker reads the copy that it has just put there.
  if (!suppressWarnings(file.rename(partial, path)) && !is_as_downloaded(path)) {
    stop_unwritable_cache(remote)
  }
  value
}

# What R said, if the download failed. It gives the cause in a warning, before its error.
download_problems <- function(remote, path, verbose) {
  # R's limit, of 60 seconds by default, is for the whole file. This one allows for 10 kB a second.
  old <- options(timeout = max(getOption("timeout"), 100 * remote$megabytes))
  on.exit(options(old))
  problems <- character()
  note <- function(condition) problems <<- c(problems, conditionMessage(condition))
  status <- withCallingHandlers(
    tryCatch(utils::download.file(remote$url, path, mode = "wb", quiet = !verbose), error = note),
    warning = function(w) {
      note(w)
      invokeRestart("muffleWarning")
    }
  )
  if (!is.numeric(status) || status != 0) c(problems, "the download failed")
}

stop_failed_download <- function(remote, problems) {
  # libcurl's own words are quoted last, and stay in English whatever R's language.
  quoted <- grep("'[^']*'.*'.+'$", problems, value = TRUE)
  cause <- c(sub("^[^']*'[^']*'[^']*'(.+)'$", "\\1", quoted), problems)[1]
  if (grepl("writing", cause)) stop_unwritable_cache(remote)
  if (grepl("^[45][0-9]{2}\\b", cause)) {
    stop_download(
      remote, paste("the server answered", trimws(cause)),
      "Your network may block the site, or the file may have moved."
    )
  }
  stop_download(
    remote, paste0("R reports \"", cause, "\""),
    "Check your connection. Behind a proxy, set `https_proxy` in .Renviron and restart R."
  )
}

stop_unwritable_cache <- function(remote) {
  stop_download(
    remote, paste(quote_path(model_cache()), "could not be written to"),
    paste0(
      "Check that you may write there and that the disk has ", remote$megabytes,
      " MB free, or set `R_USER_CACHE_DIR` to another folder."
    )
  )
}

stop_download <- function(remote, cause, advice) {
  stop_tnr(
    "io", "Downloading ", remote$what, " failed: ", cause, ".",
    fix = c(
      advice, paste("Or download", remote$url, "in a browser,"),
      paste("and give its path:", remote$by_hand)
    )
  )
}
