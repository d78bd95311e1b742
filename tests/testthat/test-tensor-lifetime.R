stored_examples <- list(
  float32 = matrix(c(0.5, -2, NaN, Inf), 2), float64 = array(pi * 1:8, c(2, 2, 2)),
  int32 = c(-3L, 7L), int64 = 2^52 + 1, bool = matrix(c(TRUE, FALSE), 1)
)

test_that("tensors survive saveRDS() and readRDS() in a new process", {
  skip_if_not_installed("callr")
  tensors <- Map(tnr_tensor, stored_examples, names(stored_examples))
  tensors$view <- t(tensor64(matrix(1:6, 2)))[3:2, ]
  for (version in 2:3) {
    path <- withr::local_tempfile()
    saveRDS(tensors, path, version = version)
    seen <- callr::r(args = list(path, version), function(path, version) {
      if (version == 2) loadNamespace("tnr") # only version 3 names the package of a class
      tensors <- readRDS(path)
      product <- tensors$view %*% tensors$view
      list(lapply(tensors, as.array), sapply(tensors, tnr::tnr_dtype), product = class(product)[1])
    })
    expect_identical(seen[[1]], lapply(tensors, as.array))
    expect_identical(seen[[2]], sapply(tensors, tnr_dtype))
    expect_identical(seen$product, "tnr_tensor")
  }
})

test_that("tensors in the first stored form still open", {
  tensors <- readRDS(test_path("fixtures", "tensor-form-1.rds"))
  expect_identical(lapply(tensors, as.array), stored_examples)
  expect_identical(unname(sapply(tensors, tnr_dtype)), names(stored_examples))
})

test_that("a loop over large tensors keeps memory flat", {
  resident <- function() {
    status <- grep("^VmRSS", readLines("/proc/self/status"), value = TRUE)
    1024 * as.double(gsub("[^0-9]", "", status))
  }
  skip_if_not(file.exists("/proc/self/status"))
  x <- tnr_runif(4e6)
  gc()
  start <- c(engine_live_bytes(), resident())
  peak <- start
  for (i in 1:200) { # 3.2 GB in all
    x <- x + 1
    peak <- pmax(peak, c(engine_live_bytes(), resident()))
  }
  expect_lt(max(peak - start), 6e8)
  rm(x)
  gc()
  expect_lt(engine_live_bytes(), start[1])
})

test_that("an impossible allocation is an error that R survives", {
  tall <- tnr_runif(c(1e7, 1))
  expect_error(tall + t(tall), class = "tnr_error_memory")
  expect_error(tnr_runif(c(1e7, 1e7)), class = "tnr_error_memory")
  expect_error(as.array(tnr_zeros(c(1e7, 1e7))), class = "tnr_error_memory")
  expect_error(tnr_zeros(rep(1e9, 3)), class = "tnr_error")
  expect_holds(tnr_ones(2) + 1, c(2, 2))
})
