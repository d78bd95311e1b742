# Compares the iterators over files with MXNet's, batch by batch. Each side reads the RecordIO files
# that the other wrote. Run by tools/check-mxnet.
library(tnr)
script <- normalizePath("tests/mxnet/run_iterators.py")
folder <- tempfile()
dir.create(file.path(folder, "images"), recursive = TRUE)
setwd(folder)
set.seed(1)

write_rows <- function(x, path) writeLines(apply(cbind(x), 1, paste, collapse = ","), path)
write_rows(matrix(round(rnorm(7 * 6), 3), 7), "data.csv")
write_rows(1:7, "label.csv")
write_rows(matrix(1:14, 7), "labels.csv")

write_idx <- function(shape, path) {
  numbers <- as.raw(sample(0:255, prod(shape), replace = TRUE))
  header <- c(as.raw(c(0, 0, 8, length(shape))), writeBin(shape, raw(), endian = "big"))
  writeBin(c(header, numbers), path)
}
write_idx(c(7L, 4L, 5L), "images.idx")
write_idx(7L, "labels.idx")

files <- paste0(1:5, c(".png", ".jpg", ".png", ".jpg", ".png"))
sizes <- list(c(12, 17, 3), c(16, 16, 3), c(21, 13, 3), c(14, 19, 1), c(15, 12, 1))
for (i in seq_along(files)) {
  write <- if (endsWith(files[i], "png")) png::writePNG else jpeg::writeJPEG
  write(array(runif(prod(sizes[[i]])), sizes[[i]]), file.path("images", files[i]))
}
writeLines(paste(0:4, 11:15, files, sep = "\t"), "one.lst")
writeLines(paste(0:4, 11:15, 21:25, files, sep = "\t"), "two.lst")
im2rec("one.lst", "images", "tnr.rec", new_size = 14)
im2rec("two.lst", "images", "two.rec", label_width = 2, pack_label = 1, encoding = ".png")

# A `tolerance` of 1 allows for OpenCV's rounding when it resizes, or turns colours to grey.
case <- function(iterator, ..., tolerance = 1e-4) {
  list(iterator = iterator, arguments = list(..., batch_size = 3), tolerance = tolerance)
}
csv <- function(...) case("CSVIter", data_csv = "data.csv", ...)
mnist <- function(...) {
  case("MNISTIter", image = "images.idx", label = "labels.idx", shuffle = 0, silent = 1, ...)
}
records <- function(path = "mxnet.rec", shape = "(3,9,10)", ...) {
  case("ImageRecordIter", path_imgrec = path, data_shape = shape, verbose = 0, ...)
}
cases <- list(
  csv = csv(data_shape = "(2,3)", label_csv = "label.csv"),
  csv_without_labels = csv(data_shape = "(6,)"),
  csv_two_labels = csv(data_shape = "(6,)", label_csv = "labels.csv", label_shape = "(2,)"),
  csv_not_rounded = csv(data_shape = "(6,)", round_batch = 0),
  mnist = mnist(), mnist_flat = mnist(flat = 1),
  records = records(), records_of_tnr = records("tnr.rec"),
  records_two_labels = records("two.rec", label_width = 2),
  records_listed = records(path_imglist = "two.lst", label_width = 2),
  records_mirrored = records(mirror = 1),
  records_scaled = records(mean_r = 120, mean_g = 110, mean_b = 90, std_g = 50, scale = 0.5),
  records_own_mean = records(mean_img = "own.bin"),
  records_saved_mean = records(mean_img = "saved.bin", mirror = 1),
  records_grey = records("two.rec", "(1,9,10)", label_width = 2, tolerance = 1),
  records_resized = records(resize = 11, tolerance = 1),
  records_enlarged = records(shape = "(3,18,12)", tolerance = 1)
)
jsonlite::write_json(cases, "cases.json", auto_unbox = TRUE)
stopifnot(system2(Sys.getenv("TNR_PYTHON"), shQuote(c(script, folder))) == 0)
results <- jsonlite::read_json("results.json", simplifyVector = TRUE, simplifyDataFrame = FALSE)
# tnr works this mean out again, and reads the other. They cannot be one case: MXNet saves the mean
# of mirrored images, then subtracts it before mirroring. tnr saves that of the images as they are.
unlink("own.bin")

# The largest difference, or Inf where the batches differ in number, shape, padding or labels.
difference <- function(case, batches) {
  iter <- do.call(paste0("mx.io.", case$iterator), case$arguments)
  largest <- 0
  for (expected in batches) {
    if (!iter$iter.next()) {
      return(Inf)
    }
    found <- iter$value()
    # MXNet leaves whatever its buffer held in padding that does not wrap.
    unset <- if (identical(case$arguments$round_batch, 0)) expected$pad else 0
    gap <- function(part) {
      gaps <- matrix(as.double(found[[part]]) - expected[[part]], ncol = expected$shape[1])
      max(abs(gaps[, seq_len(ncol(gaps) - unset)]))
    }
    agrees <- identical(rev(dim(found$data)), expected$shape) && iter$num.pad() == expected$pad
    largest <- max(largest, if (agrees && gap("label") == 0) gap("data") else Inf)
  }
  if (iter$iter.next()) Inf else largest
}

report <- data.frame(difference = mapply(difference, cases, results[names(cases)]))
report$agrees <- report$difference <= vapply(cases, `[[`, 0, "tolerance")
print(report)
if (!all(report$agrees)) quit(status = 1)
