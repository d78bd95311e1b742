round_trip <- function(arrays, ...) {
  tnr_read_safetensors(tnr_write_safetensors(arrays, withr::local_tempfile(), ...))
}

test_that("each type's bytes give the right values, and the values give the same bytes", {
  cases <- list(
    F64 = list(c("3FF8000000000000", "FFF0000000000000"), c(1.5, -Inf)),
    F32 = list(c("3FC00000", "00000001", "7F800000"), c(1.5, 2^-149, Inf)),
    F16 = list(c("3E00", "0001", "FBFF"), c(1.5, 2^-24, -65504)),
    BF16 = list(c("3FC0", "C2F7"), c(1.5, -123.5)),
    I64 = list(c("FFFFFFFFFFFFFFFF", "8000000000000000", "0020000000000000"), c(-1, -2^63, 2^53)),
    I32 = list(c("80000001", "7FFFFFFF"), c(-2147483647L, 2147483647L)),
    I32 = list(c("80000000", "00000005"), c(-2^31, 5)),
    I16 = list(c("8000", "7FFF"), c(-32768L, 32767L)),
    I8 = list(c("80", "7F"), c(-128L, 127L)),
    U64 = list(c("4000000000000000", "0000000080000000"), c(2^62, 2^31)),
    U32 = list(c("FFFFFFFF", "80000000"), c(2^32 - 1, 2^31)),
    U16 = list(c("FFFF", "0001"), c(65535L, 1L)),
    U8 = list(c("FF", "00"), c(255L, 0L)),
    BOOL = list(c("01", "00"), c(TRUE, FALSE))
  )
  for (i in seq_along(cases)) {
    dtype <- names(cases)[i]
    read <- expect_silent(tnr_read_safetensors(elements_file(dtype, cases[[i]][[1]])))
    expect_identical(read, list(x = array(cases[[i]][[2]])), label = dtype)
    written <- safetensors_parts(tnr_write_safetensors(read, tempfile(), dtype))
    expect_identical(written$data, little_endian(cases[[i]][[1]]), label = dtype)
    expect_identical(written$header$x$dtype, dtype)
  }
})

test_that("an array has the file's shape and indices", {
  path <- elements_file("U8", sprintf("%02X", 0:23), c(2, 3, 4))
  x <- tnr_read_safetensors(path)$x
  expect_identical(x, outer(outer(12L * 0:1, 4L * 0:2, `+`), 0:3, `+`))
  for (value in list(x, tnr_tensor(x))) {
    written <- safetensors_parts(tnr_write_safetensors(list(x = value), path, "U8"))
    expect_identical(written$data, as.raw(0:23))
    expect_identical(unlist(written$header$x$shape), 2:4)
  }
})

test_that("scalars, empty arrays, many axes, odd names and metadata survive", {
  arrays <- list(
    flags = array(c(TRUE, FALSE, TRUE)), scalar = pi, one = array(2L),
    empty = array(0, c(3, 0, 2)), deep = array(1:1024, rep(2, 10)), missing = array(c(NA, NaN))
  )
  arrays[["gr\u00f6\u00dfe \u4e2d \U1f600 \"\\/[\n\u0001"]] <- matrix(1:6 / 7, 2)
  metadata <- stats::setNames(c("pt", "\u00e9 {", ""), c("format", "\u00fc", "blank"))
  expect_identical(round_trip(arrays), arrays)
  gaps <- matrix(c(NA, NaN, 1, NA, 2, 3), 2)
  expect_true(identical(round_trip(list(gaps = gaps))$gaps, gaps))
  read <- round_trip(arrays, metadata = metadata)
  expect_identical(read, structure(arrays, metadata = metadata))
  expect_identical(round_trip(read), read)
  expect_length(round_trip(list()), 0)
  escaped <- safetensors_file(header_json(entry_json("\\u00e9\\ud83d\\ude00", "U8", 0, 0, 0)))
  expect_named(tnr_read_safetensors(escaped), "\u00e9\U1f600")
})

test_that("types follow the values or `dtype`, and each array is aligned", {
  arrays <- list(a = TRUE, b = 1:3, c = 0.5, d = tnr_tensor(1:3 / 2), e = as.raw(1:3))
  types <- function(...) {
    parts <- safetensors_parts(tnr_write_safetensors(arrays, tempfile(), ...))
    types <- vapply(parts$header, `[[`, "", "dtype")
    starts <- parts$size + vapply(parts$header, function(entry) entry$data_offsets[[1]], 0)
    expect_true(all(starts %% safetensors_sizes[types] == 0))
    unname(types)
  }
  expect_identical(types(), c("BOOL", "I32", "F64", "F32", "U8"))
  expect_identical(types(c(d = "BF16", b = "int64")), c("BOOL", "I64", "F64", "BF16", "U8"))
  expect_identical(types("F16"), rep("F16", 5))
  expect_identical(types(c("float32", b = "uint8")), c("F32", "U8", "F32", "F32", "F32"))
})

test_that("a fit's weights are written", {
  weights <- tnr_weights(tnr_fit(mpg ~ wt, mtcars, epochs = 1, verbose = FALSE))
  read <- round_trip(weights, dtype = "F32")
  expect_identical(lapply(read, as.vector), lapply(weights, as.vector))
  matrices <- lengths(lapply(weights, dim)) > 1
  expect_identical(lapply(read[matrices], dim), lapply(weights[matrices], dim))
})

test_that("64-bit integers are exact, or rounded with a warning", {
  elements <- c("0020000000000001", "FFFFFFFFFFFFFFFE")
  path <- elements_file("I64", elements)
  expect_warning(x <- tnr_read_safetensors(path)$x, "`x`", class = "tnr_warning_precision")
  expect_identical(x, array(c(2^53, -2)))
  expect_warning(tnr_read_safetensors(elements_file("U64", elements[2])), "rounded")
  expect_identical(tnr_read_safetensors(elements_file("U64", "8000000000000000"))$x, array(2^63))
  skip_if_not_installed("bit64")
  exact <- tnr_read_safetensors(path, int64 = "integer64")
  expect_identical(as.vector(as.character(exact$x)), c("9007199254740993", "-2"))
  written <- safetensors_parts(tnr_write_safetensors(exact, tempfile()))
  expect_identical(written$data, little_endian(elements))
  expect_error(round_trip(exact, dtype = "F64"), class = "tnr_error_data")
  expect_error(round_trip(list(x = bit64::NA_integer64_)), class = "tnr_error_data")
})

test_that("a value that its type cannot hold is refused, and the old file stays", {
  path <- tnr_write_safetensors(list(old = 1), tempfile())
  cases <- list(
    U8 = 256, U8 = -1, I8 = 128, I32 = 2^31, I32 = 1.5, I32 = NA_integer_, I64 = 2^63, U64 = 2^64,
    U64 = -1, I64 = Inf, BOOL = 2, BOOL = NA, F16 = 1e5, F32 = -1e39, F16 = 2049L,
    F32 = 16777217L, U8 = tnr_tensor(300L), F16 = tnr_tensor(1e5),
    F64 = tnr_tensor(2^53, "int64") + 1L
  )
  for (i in seq_along(cases)) {
    expect_error(
      tnr_write_safetensors(list(x = cases[[i]]), path, names(cases)[i]), "`x`",
      class = "tnr_error_data"
    )
  }
  expect_identical(tnr_read_safetensors(path), list(old = 1))
})

test_that("wrong arguments are refused", {
  refused <- function(code, words) expect_error(code, words, class = "tnr_error_argument")
  refused(round_trip(1:3), "named list")
  refused(round_trip(list(1)), "name")
  refused(round_trip(list(a = 1, a = 2)), "`a` twice")
  refused(round_trip(list(`__metadata__` = 1)), "__metadata__")
  for (x in list("text", factor(1), list(1), NULL, 1i, Sys.Date(), tnr_input(2))) {
    refused(round_trip(list(a = x)), "`a`")
  }
  refused(round_trip(list(a = 1), dtype = "F8"), "BF16")
  refused(round_trip(list(a = 1), dtype = c(b = "F16")), "`b`")
  refused(round_trip(list(a = 1), dtype = c("F16", "F32")), "dtype")
  refused(round_trip(list(a = 1), metadata = list(epochs = 3)), "strings")
  refused(tnr_read_safetensors(NA), "path")
  expect_error(tnr_read_safetensors(tempfile()), class = "tnr_error_io")
  expect_error(tnr_read_safetensors(tempdir()), class = "tnr_error_io")
  expect_error(tnr_write_safetensors(list(), file.path(tempfile(), "a")), class = "tnr_error_io")
})

test_that("damaged files are refused by name, with the cause", {
  connections <- nrow(showConnections())
  refused <- function(path, words) {
    error <- expect_error(tnr_read_safetensors(path), words, class = "tnr_error_format")
    expect_match(conditionMessage(error), basename(path), fixed = TRUE)
  }
  file_of <- function(..., bytes = 4) safetensors_file(header_json(...), raw(bytes))
  a <- entry_json("a", "U8", 2, 0, 2)
  refused(file_of(a, entry_json("b", "U8", 3, 1, 4)), "`b` overlaps")
  refused(file_of(a, entry_json("b", "U8", 1, 3, 4)), "`b` follows a gap")
  refused(file_of(a, entry_json("a", "U8", 2, 2, 4)), "`a` twice")
  refused(file_of(a), "2 bytes after")
  refused(file_of(entry_json("a", "U8", c(2^20, 2^20), 0, 2^40)), "cut short")
  refused(file_of(entry_json("a", "F32", c(2^30, 1), 0, 0), bytes = 0), "do not fit")
  refused(file_of(entry_json("a", "F32", c(2^30, 2^30, 16), 0, 0), bytes = 0), "too large")
  refused(file_of(entry_json("a", "F32", rep(1, 13), 0, 4)), "12 axes")
  refused(file_of(entry_json("a", "U8", c(0, 2^31), 0, 0), bytes = 0), "too large")
  refused(file_of(entry_json("a", "U8", c(-2, -2), 0, 4)), "shape")
  refused(file_of(entry_json("a", "F8_E4M3", 4, 0, 4)), "F8_E4M3")
  refused(file_of('"__metadata__":{"a":1}', bytes = 0), "metadata")
  refused(file_of('"a":null'), "not described")
  refused(file_of(entry_json("a\\u0000b", "U8", 4, 0, 4)), "cannot hold")
  refused(file_of(entry_json("a\\ud83d", "U8", 4, 0, 4)), "cannot hold")
  refused(safetensors_file(as.raw(c(0x7b, 0xff, 0x7d))), "UTF-8")
  refused(safetensors_file("[]"), "not a JSON object")
  refused(safetensors_file(""), "not valid JSON")
  deep <- paste0(strrep("[", 1e5), strrep("]", 1e5))
  refused(safetensors_file(deep), "nested")
  refused(safetensors_file(paste0('/*"*/', deep, '/*"*/')), "not valid JSON")
  refused(safetensors_file(paste0('["\\"",', deep, ',"\\\\"]')), "nested")
  other <- withr::local_tempfile(lines = "{}")
  refused(safetensors_file(other), "not valid JSON")
  refused(other, "only [34] bytes")
  refused(withr::local_tempfile(lines = "<!doctype html>"), "not a safetensors file")
  refused(withr::local_tempfile(lines = "version https://git-lfs.github.com/spec/v1"), "Git LFS")
  expect_identical(nrow(showConnections()), connections)
})

test_that("a mutated file is read or refused, never anything else", {
  arrays <- list(a = matrix(1:6 / 4, 2), b = 1:3, c = TRUE, d = array(0, c(0, 2)), e = 7)
  path <- tempfile()
  tnr_write_safetensors(arrays, path, c(a = "BF16", e = "I64"), c(format = "pt"))
  original <- readBin(path, "raw", file.size(path))
  withr::local_seed(8)
  outcomes <- replicate(400, {
    bytes <- original
    at <- sample(length(bytes), sample(2, 1))
    bytes <- switch(sample(4, 1),
      replace(bytes, at, as.raw(sample(0:255, length(at)))),
      replace(bytes, at, sample(charToRaw('0123456789-.e[]{}",:\\'), length(at))),
      bytes[-at],
      bytes[seq_len(at[1] - 1)]
    )
    writeBin(bytes, path)
    tryCatch(
      if (length(tnr_read_safetensors(path)) == length(arrays)) "read" else "lost an array",
      tnr_warning_precision = function(w) "read", tnr_error_format = function(e) "refused",
      condition = conditionMessage
    )
  })
  expect_setequal(outcomes, c("read", "refused"))
})

test_that("arrays beyond the limits are refused with advice", {
  withr::local_dir(withr::local_tempdir())
  read <- function(dtype, shape) {
    header <- sprintf('{"w":{"dtype":"%s","shape":[%s],"data_offsets":[0,1]}}', dtype, shape)
    writeBin(c(as.raw(nchar(header)), raw(7), charToRaw(header), raw(1)), "w.safetensors")
    tnr_read_safetensors("w.safetensors")
  }
  expect_error_snapshot({
    round_trip(list(w = array(1, rep(1, 13))))
    read("F8_E4M3", "1")
    read("U8", toString(rep(1, 13)))
  })
})

test_that("metadata beyond the limit are refused with advice", {
  skip_on_cran()
  path <- withr::local_tempfile()
  expect_error_snapshot({
    tnr_write_safetensors(list(w = 1), path, metadata = c(note = strrep("a", 1e8)))
  })
  expect_false(file.exists(path))
})
