# What a user meets without calling tnr_doctor(): attaching, `device`, and the cached verdict.

# These run in the fresh R.
nvidia_files_mapped <- function() {
  tnr_fit(Species ~ ., iris, epochs = 2)
  grep("lib(cuda|cublas|cudnn|nvrtc)|tnr_cuda", readLines("/proc/self/maps"), value = TRUE)
}

sum_on_gpu <- function() {
  tryCatch(as.numeric(sum(tnr_tensor(1:4, device = "cuda"))), tnr_error_device = conditionMessage)
}

# So many large steps are worth a GPU, though the fits stop at once.
messages_of_large_fits <- function() {
  tnr_threads(2)
  wide <- tnr_input(4) |> tnr_dense(700) |> tnr_dense(700) |> tnr_dense(1)
  utils::capture.output(type = "message", for (i in 1:2) {
    tnr_fit(
      iris[1:4], rep(0:1, 75),
      model = wide, epochs = 1e6, batch_size = 150, validation = 0, callbacks = function(s) s$stop()
    )
  })
}

test_that("with no driver, attaching and fitting are silent and map nothing of NVIDIA's", {
  skip_if_real_driver()
  computer <- bare_computer()
  seen <- in_fresh_r(computer, nvidia_files_mapped, variables = c(TNR_CUDA_PATH = NA))
  expect_identical(c(seen$startup, seen$value), character())
  expect_length(in_fresh_r(computer, messages_of_large_fits)$value, 0)
  expect_length(list.files(file.path(computer$root, "home"), recursive = TRUE), 0)
  expect_wording(in_fresh_r(computer, sum_on_gpu)$value, computer$root)
})

test_that("with a driver, attaching and a small fit open no library in any process", {
  computer <- gpu_computer()
  add_unruly_part(computer)
  witness <- file.path(computer$root, "witness")
  seen <- in_fresh_r(computer, nvidia_files_mapped, variables = c(MOCK_WITNESS = witness))
  expect_identical(c(seen$startup, seen$value), character())
  expect_false(file.exists(witness))
})

test_that("attaching names a cuDNN whose file name shows that it is too old, without opening it", {
  computer <- bare_computer()
  add_mock(in_libs(computer, "libcudnn.so.7.1.2"), "unruly")
  file.symlink("libcudnn.so.7.1.2", in_libs(computer, "libcudnn.so.7"))
  witness <- file.path(computer$root, "witness")
  seen <- in_fresh_r(computer, function() NULL, variables = c(MOCK_WITNESS = witness))
  expect_length(seen$startup, 1)
  expect_wording(seen$startup, computer$root)
  expect_false(file.exists(witness))
})

test_that("attaching names a renamed cuDNN once the verdict is known, until it is replaced", {
  computer <- gpu_computer()
  add_cudnn_7(computer$libs, "libcudnn.so.9")
  add_cudnn_7(computer$libs, "libcudnn_graph.so.9")
  startup <- function() in_fresh_r(computer, function() NULL)$startup
  expect_length(diagnose(computer)$startup, 0)
  expect_wording(startup(), computer$root)
  add_set(computer$libs, only = "cudnn")
  expect_length(startup(), 0)
})

test_that("attaching and the doctor agree that a renamed cuDNN 8 has the wrong version", {
  computer <- gpu_computer()
  remove_files(computer, "cudnn")
  old <- add_mock(in_libs(computer, "libcudnn.so.8"), "cudnn", "-DVERSION=8907")
  file.rename(old, in_libs(computer, "libcudnn.so.9"))
  report <- diagnose(computer)
  expect_match(report$startup, "is version 8 despite its name")
  expect_match(report$verdict, "is version 8.9.7 despite its name")
  expect_no_match(report$lines, "entry points")
})

test_that("device = \"cuda\" names the first cause, and \"auto\" names it once", {
  computer <- gpu_computer()
  remove_files(computer, "cublas")
  expect_wording(in_fresh_r(computer, sum_on_gpu)$value, computer$root)
  expect_wording(in_fresh_r(computer, messages_of_large_fits)$value, computer$root)
})

test_that("\"auto\" tries no GPU for small steps, however many there are", {
  computer <- gpu_computer()
  remove_files(computer, "cublas")
  said <- in_fresh_r(computer, function() {
    x <- matrix(sin(1:4e4), 2000)
    utils::capture.output(type = "message", {
      fit <- tnr_fit(x, x[, 1], epochs = 1e6, batch_size = 256, callbacks = function(s) s$stop())
      invisible(predict(fit, matrix(0, 5e5, 20)))
    })
  })
  expect_length(said$value, 0)
})

test_that("with a cuDNN that aborts, a convolution on the GPU still matches the CPU", {
  computer <- gpu_computer()
  add_unruly_part(computer)
  losses <- in_fresh_r(computer, variables = c(MOCK_ON_LOAD = "abort"), function() {
    images <- array(sin(1:200), c(8, 5, 5, 1))
    model <- tnr_input(c(5, 5, 1)) |> tnr_conv(2, 3) |> tnr_flatten() |> tnr_dense(1)
    lapply(c(cpu = "cpu", gpu = "cuda"), function(device) {
      set.seed(1)
      tnr_fit(images, cos(1:8), model = model, epochs = 2, device = device)$history$loss
    })
  })$value
  expect_equal(losses$gpu, losses$cpu, tolerance = 1e-4)
})

test_that("a later session trusts the cached verdict, unless a file or the cache has changed", {
  computer <- gpu_computer()
  part <- add_unruly_part(computer)
  witness <- file.path(computer$root, "witness")
  probes <- function() {
    unlink(witness)
    seen <- in_fresh_r(computer, function() tnr_features(), variables = c(MOCK_WITNESS = witness))
    expect_true(seen$value[["cudnn"]])
    file.exists(witness)
  }
  expect_true(probes())
  expect_false(probes())
  edit_bytes(part, function(bytes) c(bytes, raw(1)))
  expect_true(probes())
  cached <- list.files(computer$root, "^gpu-", recursive = TRUE, full.names = TRUE)
  for (file in cached) edit_bytes(file, function(bytes) bytes[1:200])
  expect_true(probes())
})

test_that("when a set-up stops working, the error and the report say what changed", {
  computer <- gpu_computer()
  expect_identical(in_fresh_r(computer, sum_on_gpu)$value, 10)
  edit_bytes(in_libs(computer, "libcublas.so.13"), function(bytes) bytes[1:5000])
  expect_wording(in_fresh_r(computer, sum_on_gpu)$value, computer$root)
  expect_wording(section_of(diagnose(computer), "What has changed"), computer$root)
})

test_that("files in a folder that is no longer searched are not said to be gone", {
  computer <- gpu_computer()
  expect_ready(diagnose(computer), computer$libs)
  report <- diagnose(computer, TNR_CUDA_PATH = file.path(computer$root, "typo"))
  expect_wording(section_of(report, "What has changed"), computer$root)
})
