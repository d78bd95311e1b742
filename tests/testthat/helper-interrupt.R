# A shell's background jobs ignore SIGINT, and in R 4.5 their children go on doing so.
skip_if_deaf_to_interrupts <- function(pid) {
  status <- file.path("/proc", pid, "status")
  ignored <- if (file.exists(status)) grep("^SigIgn:", readLines(status), value = TRUE)
  skip_if(any(grepl("[2367abef]$", ignored)), "this process was started with interrupts ignored")
}
