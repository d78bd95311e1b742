# Folders of images through tnr_images(), beside Pillow's decoding and resizing in as many threads.

source("timing.R")

# `form` is "jpeg", "progressive" or "png". The files are made once, from a seed.
folder_of <- function(count, height, width, form) {
  folder <- kept_folder(paste("photos", count, height, width, form, sep = "-"))
  if (length(list.files(folder)) < count) {
    making <- c("photos.py", 1, "make", folder, count, height, width, form)
    stopifnot(system2(Sys.getenv("TNR_PYTHON"), shQuote(making)) == 0)
  }
  folder
}

time_folder <- function(work, count, height, width, form = "jpeg", size = 224, center_crop = 0,
                        way = "plain", predicts = FALSE) {
  delayedAssign("folder", folder_of(count, height, width, form))
  settings <- c(list(size = size), if (center_crop > 0) list(center_crop = center_crop))
  read <- function() as.array(do.call(tnr_images, c(folder, settings)))
  pillow <- function() {
    out <- tempfile()
    peers <- peer_seconds("photos.py", way, folder, size, center_crop, out)
    own <- read()
    levels <- 255 * abs(own - readBin(out, "double", length(own), size = 4))
    stopifnot(mean(levels) < if (way == "plain") 0.5 else 2)
    peers
  }
  own <- function() {
    force(folder) # or the first call's time would include making the files
    if (!predicts) {
      return(seconds_of(read))
    }
    # A network that costs next to nothing, so the time is that of getting the pixels to it.
    net <- tnr_input(c(size, size, 3)) |> tnr_global_pool() |> tnr_dense(1)
    images <- do.call(tnr_images, c(folder, settings))[1:4]
    fit <- tnr_fit(images, c(0.1, 0.5, 0.2, 0.9), model = net, epochs = 1, verbose = FALSE)
    seconds_of(function() predict(fit, folder))
  }
  report(work, sprintf("%d of %dx%d", count, width, height), own(), pillow())
}

time_folder("JPEG to 224", 24, 1200, 1600)
time_folder("JPEG to 224, into predict()", 24, 1200, 1600, predicts = TRUE)
time_folder("JPEG to 224, scaled decoding", 24, 1200, 1600, way = "draft")
time_folder("JPEG to 224, centre crop", 24, 1200, 1600, center_crop = 0.875)
time_folder("progressive JPEG to 224", 8, 1200, 1600, "progressive")
time_folder("large JPEG to 224", 4, 3024, 4032)
time_folder("medium JPEG to 224", 64, 375, 500)
time_folder("medium JPEG to 224, into predict()", 64, 375, 500, predicts = TRUE)
time_folder("small JPEG to 64", 500, 96, 96, size = 64)
time_folder("PNG to 224", 4, 1200, 1600, "png")
time_folder("small PNG at its size", 500, 32, 32, "png", size = 32)
