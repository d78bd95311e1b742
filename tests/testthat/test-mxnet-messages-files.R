# The wording of the rarer errors from iterators and files.

# Messages about records have the whole path, which differs from run to run.
read_images <- function(path, shape = c(8, 8, 3), ...) {
  read <- function() mx.io.extract(mx.io.ImageRecordIter(path, shape, 1, ...), "data")
  tryCatch(read(), tnr_error = function(e) {
    e$message <- sub("\"[^\"]*[/\\\\]", "\"", e$message)
    stop(e)
  })
}

test_that("errors from iterators", {
  batches <- mx.io.arrayiter(diag(2))
  uneven <- lapply(c("2" = 2, "3" = 3), function(steps) list(data = matrix(1, steps, 1)))
  own <- function(...) structure(list2env(list(...)), class = "Rcpp_MXArrayDataIter")
  empty <- own(reset = list, iter.next = function() FALSE, value = list)
  expect_error_snapshot({
    batches$value()
    batches$next.batch()
    mx.io.arrayiter(numeric())
    mx.io.bucket.iter(list(1), 2)
    mx.io.extract(diag(2), "data")
    mx.io.extract(own(reset = list), "data")
    mx.io.extract(empty, "data")
    mx.io.extract(mx.io.bucket.iter(uneven, 1), "data")
  })
})

test_that("errors from files of data", {
  withr::local_dir(withr::local_tempdir())
  file_with(raw(), "empty.csv")
  file_with(charToRaw(",,\n"), "blank.csv")
  file_with(as.raw(c(0, 0, 8, 3, rep(c(0, 0, 0, 1), 3), 7)), "images")
  file_with(as.raw(c(0, 0, 8, 1, 0, 0, 0, 1, 7)), "labels")
  file_with(charToRaw("0\t1\tblank.csv"), "images.lst")
  file_with(mx_record_bytes(raw(24)), "images.rec")
  file_with(mx_record_marker, "short.rec")
  mx.nd.save(mx.nd.ones(2), "mean.bin")
  expect_error_snapshot({
    mx.io.CSVIter("empty.csv", 2, batch.size = 1)
    mx.io.CSVIter("blank.csv", 2, batch.size = 1)
    mx.io.CSVIter("blank.csv", 0, batch.size = 1)
    mx.io.MNISTIter("images", "labels")
    mx.io.MNISTIter("labels", "images")
    read_images("images.rec", c(8, 8))
    read_images("images.lst")
    read_images("short.rec")
    read_images("images.rec", mean.img = "mean.bin")
    read_images("images.rec")
    im2rec("images.lst", "", "new.rec", new_size = 8, inter_method = 2)
    im2rec("images.lst", "", "new.rec", color_mode = 2)
    im2rec("images.lst", "", "new.rec")
  })
})

test_that("errors from the images in records", {
  skip_if_not_installed("png")
  withr::local_dir(withr::local_tempdir())
  image <- png::writePNG(diag(2), raw())
  records <- function(labels, image) {
    file_with(mx_record_bytes(mx_pack_image(0, labels, image)), "images.rec")
  }
  file_with(charToRaw("5\t1\ta.png"), "images.lst")
  expect_error_snapshot({
    read_images(records(1, image), path.imglist = "images.lst")
    read_images(records(c(1, 2), image))
    read_images(records(1, image), resize = 1e6)
    read_images(records(1, image[1:50]))
  })
})

test_that("errors from files of models", {
  withr::local_dir(withr::local_tempdir())
  model <- small_mxnet_model()
  bias <- model$arg.params$fc_bias
  mx.symbol.save(model$symbol, "model-symbol.json")
  mx.nd.save(list(fc_bias = bias, "arg:fc_bias" = bias), "model-0001.params")
  mx.nd.save(list(other = bias), "model-0002.params")
  expect_error_snapshot({
    mx.model.load("model", 1)
    mx.model.load("model", 2)
    mx.model.save(list(), "model", 3)
    mx.model.save(list(symbol = model$symbol, arg.params = list(bias)), "model", 3)
    mx.symbol.load.json(1)
    mx.symbol.load.json("{}")
    tnr_read_mxnet("model")
    tnr_read_mxnet(model, 1)
    tnr_read_mxnet(model, shapes = list(data = numeric()))
  })
})

test_that("a lost temporary folder is named as the cause", {
  skip_on_cran()
  skip_on_os("windows")
  skip_if_not_installed("png")
  without_tempdir <- function(code) {
    aside <- paste0(tempdir(), "-aside")
    file.rename(tempdir(), aside)
    on.exit(file.rename(aside, tempdir()))
    tryCatch(code, tnr_error = function(e) {
      e$message <- sub("\"[^\"]*\"", "<path>", e$message)
      stop(e)
    })
  }
  bytes <- png::writePNG(diag(2), raw())
  expect_error_snapshot({
    without_tempdir(mx_pack_by_package(bytes, image_recipe(c(2, 2, 1))))
  })
})

test_that("errors from damaged graphs", {
  x <- graph_node("null", "x")
  read <- function(...) mx.symbol.load.json(graph_json(x, ...))
  parts <- function(name) graph_node("split", name, 0, param = list(num_outputs = "100000"))
  expect_error_snapshot({
    mx.symbol.load.json("{")
    read(heads = list())
    read(heads = 1)
    read(heads = list(list(0, 1)))
    read(version = "new")
    read(graph_node("exp", "", 0))
    read(graph_node("exp", "y", 5))
    read(graph_node("exp", "y"))
    read(graph_node("null", "y", 0))
    read(graph_node("exp", "y", 0, param = list(1)))
    read(graph_node("clip", "y", 0))
    read(graph_node("Concat", "y", 0, param = list(num_args = "2")))
    do.call(read, lapply(letters[1:11], parts))
  })
})
