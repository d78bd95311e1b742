# A folder with dark and light PNG files, of several sizes, in subfolders of those names.
local_image_folder <- function(each = 6, env = parent.frame()) {
  testthat::skip_if_not_installed("png")
  folder <- withr::local_tempdir(.local_envir = env)
  for (class in c("dark", "light")) {
    dir.create(file.path(folder, class))
    for (i in seq_len(each)) {
      pixels <- array(stats::runif((8 + i) * 30) + (class == "light"), c(8 + i, 10, 3)) / 2
      png::writePNG(pixels, file.path(folder, class, paste0(i, ".png")))
    }
  }
  folder
}

# The pixels that tnr_images() gives for a file of these bytes.
image_of <- function(bytes, ...) {
  path <- withr::local_tempfile()
  writeBin(bytes, path)
  pixels <- as.array(tnr_images(path, ...))
  array(pixels, dim(pixels)[-1])
}

hex_bytes <- function(...) {
  text <- paste0(...)
  as.raw(strtoi(substring(text, seq(1, nchar(text), 2), seq(2, nchar(text), 2)), 16))
}

# A JPEG file with an EXIF segment that holds only `orientation`.
with_orientation <- function(bytes, orientation, big_endian) {
  tiff <- if (big_endian) {
    "4d4d002a000000080001011200030000000100%02x000000000000"
  } else {
    "49492a000800000001001201030001000000%02x00000000000000"
  }
  append(bytes, hex_bytes("ffe10022457869660000", sprintf(tiff, orientation)), after = 2)
}
