# Writes a file from the text of its header and the bytes that follow it.
safetensors_file <- function(header, data = raw(), path = tempfile(fileext = ".safetensors")) {
  if (is.character(header)) header <- charToRaw(enc2utf8(header))
  writeBin(c(writeBin(c(length(header), 0L), raw(), endian = "little"), header, as.raw(data)), path)
  path
}

entry_json <- function(name, dtype, shape, start, end) {
  sprintf(
    '"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%.0f,%.0f]}',
    name, dtype, paste(sprintf("%.0f", shape), collapse = ","), start, end
  )
}

header_json <- function(...) paste0("{", paste(c(...), collapse = ","), "}")

# Each element is in hexadecimal, with its most significant byte first.
little_endian <- function(elements) {
  unlist(lapply(elements, function(digits) {
    starts <- seq(1, nchar(digits), by = 2)
    rev(as.raw(strtoi(substring(digits, starts, starts + 1), 16)))
  }))
}

elements_file <- function(dtype, elements, shape = length(elements)) {
  bytes <- little_endian(elements)
  safetensors_file(header_json(entry_json("x", dtype, shape, 0, length(bytes))), bytes)
}

safetensors_parts <- function(path) {
  bytes <- readBin(path, "raw", file.size(path))
  size <- readBin(bytes, "integer", endian = "little")
  header <- jsonlite::parse_json(rawToChar(bytes[8 + seq_len(size)]))
  list(header = header, data = bytes[-seq_len(8 + size)], size = size)
}
