# Faults that show only once a file is loaded or a test runs, and whose cause is in another file.

# Wraps the stand-in's part for convolutions in one that opens `engine`, and fails.
add_failing_convolution <- function(computer, engine) {
  part <- in_libs(computer, "libcudnn_cnn.so.9")
  inner <- in_libs(computer, "libinner_cnn.so.9")
  file.rename(part, inner)
  edit_bytes(inner, function(bytes) {
    for (at in grepRaw("libcudnn_cnn", bytes, fixed = TRUE, all = TRUE)) {
      bytes[at + 3:7] <- charToRaw("inner")
    }
    bytes
  })
  add_mock(part, "cudnn_cnn", c(paste0("-DENGINE=", engine), "-Wl,--no-as-needed", inner, "-ldl"))
}

# The doctor's problems for each value of the environment variable `name`, from one fresh R.
problems_for <- function(computer, name, values, ...) {
  in_fresh_r(computer, name, values, variables = c(...), job = function(name, values) {
    do.call(rbind, lapply(values, function(value) {
      do.call(Sys.setenv, stats::setNames(list(value), name))
      tnr_doctor()$problems
    }))
  })$value
}

test_that("a part from another copy is named, however the convolution then fails", {
  computer <- gpu_computer()
  foreign <- add_mock(file.path(computer$driver, "libcudnn_engines_new.so.9"), "unruly")
  add_failing_convolution(computer, basename(foreign))
  endings <- c("1002", "3000", "segfault", "exit", "close")
  problems <- problems_for(computer, "MOCK_ENDING", endings)
  expect_identical(problems$code, rep("cudnn_parts_mixed", 5))
  expect_identical(problems$path, rep(foreign, 5))
  expect_wording(unique(problems$cause), computer$root)
})

test_that("a part that only this release needs is named when it is missing", {
  computer <- gpu_computer()
  add_failing_convolution(computer, "libcudnn_engines_new.so.9")
  problems <- problems_for(computer, "MOCK_ENDING", c("1008", "3009", "print"))
  expect_identical(problems$code, rep("cudnn_parts_missing", 3))
  expect_identical(problems$needed, rep("libcudnn_engines_new.so.9", 3))
})

test_that("a failed test names another library's file that it took from elsewhere", {
  computer <- gpu_computer()
  foreign <- add_mock(file.path(computer$driver, "libcublasLt.so.11"), "unruly")
  add_failing_convolution(computer, basename(foreign))
  cause <- diagnose(computer, MOCK_ENDING = "5002")$problems$cause
  expect_match(cause, paste("had also loaded", foreign), fixed = TRUE)
})

test_that("cuDNN's statuses about its parts are put into words", {
  computer <- gpu_computer()
  failures <- c(paste0("cudnnConvolutionForward:", c(1002, 3008, 3009)), "cudnnCreate:1008")
  problems <- problems_for(computer, "TNR_STAND_IN_FAIL", failures)
  expect_identical(problems$code, rep("self_test_failed", 4))
  expect_wording(problems$cause, computer$root)
})

test_that("a dependency that is 32-bit, cut short or absent is named, at any depth", {
  computer <- gpu_computer()
  needing <- function(path, needed) add_mock(path, "unruly", c("-Wl,--no-as-needed", needed))
  inner <- add_mock(file.path(computer$driver, "libinner.so.1"), "unruly")
  outer <- needing(file.path(computer$driver, "libouter.so.1"), inner)
  needing(in_libs(computer, "libcudnn_ext.so.9"), outer)
  edit_bytes(inner, function(bytes) bytes[1:2000])
  expect_cudnn_fault(diagnose(computer), "file_damaged", inner)
  file.remove(inner)
  expect_cudnn_fault(diagnose(computer), "dependency_missing", outer)
  edit_bytes(outer, function(bytes) replace(bytes, c(5, 19), as.raw(c(1, 3))))
  expect_cudnn_fault(diagnose(computer), "wrong_architecture", outer)
})

test_that("a card that is full or taken is not blamed on a library", {
  computer <- gpu_computer()
  full <- diagnose(computer, TNR_STAND_IN_CARDS = "9.0:16")
  taken <- diagnose(computer, TNR_STAND_IN_FAIL = "cuDevicePrimaryCtxRetain:46")
  for (report in list(full, taken)) {
    expect_identical(report$problems$code, "card_busy")
    expect_no_match(report$problems$fix, "nstall")
  }
})
