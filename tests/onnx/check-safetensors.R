# Exchanges files of every type with Python's safetensors, in both directions.
library(tnr)

folder <- tempfile()
dir.create(folder)
in_folder <- function(...) file.path(folder, paste0(...))
python <- function(action) {
  arguments <- c("tests/onnx/exchange_safetensors.py", action, shQuote(folder))
  if (system2(Sys.getenv("TNR_PYTHON"), arguments) != 0) stop("Python's `", action, "` failed.")
}

python("write")
types <- sub("^python-", "", dir(folder, "^python-"))
counting <- outer(outer(12 * 0:1, 4 * 0:2, `+`), 0:3, `+`)
for (type in types) {
  arrays <- tnr_read_safetensors(in_folder("python-", type))
  doubles <- tnr_read_safetensors(in_folder("doubles-", type))$values
  stopifnot(
    identical(as.double(arrays$values), as.double(doubles)),
    identical(arrays$counting + 0, if (type == "BOOL") sign(counting) else counting),
    identical(arrays$scalar + 0, 1), identical(arrays$one + 0, array(1)),
    identical(dim(arrays$empty), c(3L, 0L, 2L)),
    "gr\u00f6\u00dfe/\u4e2d \"\U1f600\"\\\t" %in% names(arrays),
    identical(attr(arrays, "metadata")[["format"]], "pt")
  )
  tnr_write_safetensors(arrays, in_folder("tnr-", type), type)
}
unrounded <- tnr_read_safetensors(in_folder("unrounded"))
for (type in c("F16", "BF16")) tnr_write_safetensors(unrounded, in_folder("rounded-", type), type)
tnr_write_safetensors(list(), in_folder("nothing"))
python("check")
stopifnot(length(types) == 13)
cat(length(types), "types agree with Python's safetensors, both ways.\n")
