# Windows' folders, names and locales.
profile <- file.path(Sys.getenv("TNR_CHECK_FOLDER"), "J\u00fcrgen M\u00fcller")
Sys.setenv(R_USER_CONFIG_DIR = profile, R_USER_CACHE_DIR = file.path(profile, "cache"))
source("harness.R")

check("CUDA 13's bin\\x64 and cuDNN's installer are found off PATH", {
  programs <- file.path(root, "Program Files")
  cuda <- file.path(programs, "NVIDIA GPU Computing Toolkit/CUDA/v13.0/bin/x64")
  cudnn <- file.path(programs, "NVIDIA/CUDNN/v9.19/bin/13.1/x64")
  add_mocks(cuda, "set", only = "cublas|nvrtc")
  add_mocks(cudnn, "set", only = "cudnn")
  expect_set(doctor_finds(), cuda, cudnn)
})

check("pip's libraries are found in a profile whose name has a space and umlauts", {
  nvidia <- file.path(
    root, user_name, "AppData/Local/Programs/Python/Python312/Lib/site-packages/nvidia"
  )
  cuda <- add_mocks(file.path(nvidia, "cu13/bin/x86_64"), "set", only = "cublas|nvrtc")
  cudnn <- add_mocks(file.path(nvidia, "cudnn/bin"), "set", only = "cudnn")
  report <- doctor_finds()
  expect_set(report, cuda, cudnn)
  expect_text(format(report), "File: ~/AppData/Local")
  stopifnot(!grepl("rgen M", format(report), useBytes = TRUE))
})

check("tnr_use_cuda() keeps, in that profile, a folder that no code page can spell", {
  folder <- add_mocks(file.path(root, "Gr\u00f6\u00dfe \u56fe\u4e66 \u0416"), "set")
  tnr_use_cuda(folder)
  on.exit(tnr_use_cuda(NULL))
  expect_equal(readLines(file.path(profile, "R/tnr/cuda-folder"), encoding = "UTF-8"), folder)
  expect_set(doctor_finds(), folder)
  stopifnot(length(dir(file.path(profile, "cache"), recursive = TRUE)) > 0)
})

check("a German locale with decimal commas changes no result", {
  fit_cars <- function() {
    set.seed(1)
    tnr_fit(mpg ~ I(wt * 0.5) + hp, mtcars, epochs = 20, validation = 0.25, verbose = FALSE)
  }
  expected <- predict(fit_cars(), mtcars)
  for (category in c("LC_ALL", "LC_NUMERIC")) {
    stopifnot(nzchar(suppressWarnings(Sys.setlocale(category, "German_Germany.65001"))))
  }
  options(OutDec = ",")
  expect_equal(Sys.localeconv()[["decimal_point"]], ",")

  fit <- fit_cars()
  expect_equal(predict(fit, mtcars), expected)
  stopifnot(any(grepl("[0-9],[0-9]", capture.output(print(fit)))))
  expect_saved_predictions()
  folder <- add_mocks(file.path(root, "cuda"), "set")
  put_on_path(folder)
  expect_set(doctor_finds(), folder)
})

finish()
