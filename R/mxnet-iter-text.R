# Reads the text files of mx.io.CSVIter() and im2rec().

# Calls `take(lines, numbers)` on the lines that are not blank, some megabytes at a time, and
# returns a list of the results. `numbers` are the lines' places in the file.
mx_map_lines <- function(path, take, skip = 0) {
  connection <- mx_open_text(path)
  on.exit(close(connection))
  results <- list()
  done <- 0
  count <- 16
  while (length(lines <- mx_next_lines(connection, count, path)) > 0) {
    numbers <- done + seq_along(lines)
    done <- done + length(lines)
    count <- ceiling(2^22 / (mean(nchar(lines, "bytes")) + 64))
    if (numbers[1] == 1) lines[1] <- sub("^\ufeff", "", lines[1])
    # Spreadsheets save an empty row as its separators.
    is_kept <- numbers > skip & grepl("[^\\h\\v,;|\"\\x1a]", lines, perl = TRUE)
    if (any(is_kept)) results[[length(results) + 1]] <- take(lines[is_kept], numbers[is_kept])
  }
  if (length(results) == 0) stop_tnr("data", "The file ", quote_path(path), " has no samples.")
  results
}

mx_open_text <- function(path) {
  start <- read_bytes(path, min(file.size(path), 2))
  if (length(start) == 0) stop_tnr("data", "The file ", quote_path(path), " is empty.")
  encoding <- switch(paste(start, collapse = ""),
    # R would unpack these, but without a word where one is cut short.
    "1f8b" = ,
    "425a" = ,
    fd37 = ,
    "504b" = ,
    d0cf = stop_tnr(
      "format", "The file ", quote_path(path), " is a workbook or is compressed.",
      fix = "Save it as CSV, or unpack it."
    ),
    fffe = "UTF-16LE",
    feff = "UTF-16",
    "native.enc"
  )
  file(normalizePath(path), "rt", encoding = encoding, raw = TRUE)
}

# R only warns where it cuts a line or the file short. Its one harmless warning is about a last
# line without an ending.
mx_next_lines <- function(connection, count, path) {
  refuse <- function(condition) {
    stop_tnr(
      "format", "The file ", quote_path(path), " is damaged, or is not plain text.",
      fix = "Save it again as text in UTF-8."
    )
  }
  harmless <- sub("%s.*", "", gettext("incomplete final line found on '%s'", domain = "R"))
  lines <- tryCatch(error = refuse, withCallingHandlers(
    readLines(connection, count),
    warning = function(w) {
      if (startsWith(conditionMessage(w), harmless)) invokeRestart("muffleWarning") else stop(w)
    }
  ), warning = refuse)
  iconv(lines, "UTF-8", "UTF-8", sub = "byte")
}

mx_stop_line <- function(path, number, ..., fix = NULL) {
  stop_tnr("format", "Line ", format_count(number), " of ", quote_path(path), " ", ..., fix = fix)
}

# As mx_packed_samples(). `part` is "data" or "label".
mx_read_csv <- function(path, shape, part, skip, dec) {
  path <- check_existing_file(path, paste0(part, ".csv"), paste0(part, ".csv"))
  shape <- mx_iterator_shape(shape, paste0(part, ".shape"))
  format <- list(path = path, part = part, width = prod(shape), dec = dec)
  blocks <- mx_map_lines(path, skip = skip, function(lines, numbers) {
    if (is.null(format$separator)) {
      format$separator <<- mx_csv_separator(lines[1], dec)
      format$first <<- numbers[1]
    }
    writeBin(mx_parse_csv(lines, numbers, format), raw(), size = 4, endian = "little")
  })
  mx_packed_samples(unlist(blocks), "f32", shape)
}

# A comma comes late, since beside another separator it is part of a number.
mx_csv_separator <- function(line, dec) {
  candidates <- c(";", "|", "\t", if (dec == ".") ",")
  c(candidates[vapply(candidates, grepl, NA, trimws(line), fixed = TRUE)], " ")[1]
}

# The numbers of `lines`, one line after another.
mx_parse_csv <- function(lines, numbers, format) {
  separator <- format$separator
  if (separator == " ") lines <- gsub("\\h+", " ", trim_text(lines), perl = TRUE)
  fields <- strsplit(lines, separator, fixed = TRUE)
  for (i in which(lengths(fields) > format$width)) {
    fields[[i]] <- fields[[i]][seq_len(max(format$width, which(!is_blank(fields[[i]]))))]
  }
  counts <- lengths(fields)
  text <- unlist(fields)
  values <- mx_csv_numbers(text, format$dec)
  unread <- which(is.na(values) & !is.nan(values))[1]
  line <- rep(seq_along(lines), counts)[unread]
  uneven <- which(counts != format$width)[1]
  if (!is.na(line) && !isTRUE(uneven < line)) {
    before <- sum(counts[seq_len(line - 1)])
    is_header <- numbers[line] == format$first && all(is.na(values[before + seq_len(counts[line])]))
    mx_stop_field(text[unread], numbers[line], unread - before, is_header, format)
  }
  if (!is.na(uneven)) {
    mx_stop_line(
      format$path, numbers[uneven], "has ", count_of(counts[uneven], "number"), ", but `",
      format$part, ".shape` calls for ", format_count(format$width), ".",
      fix = paste0(
        "Each line must hold one sample",
        if (separator == ",") ". If its commas are decimal marks, give dec = \",\"", "."
      )
    )
  }
  values
}

mx_csv_numbers <- function(text, dec) {
  if (dec == ",") text <- chartr(",.", ".,", text)
  values <- suppressWarnings(as.double(text))
  again <- which(is.na(values))
  bare <- sub("^\"(.*)\"$", "\\1", trim_text(text[again]))
  values[again] <- suppressWarnings(as.double(gsub("\u2212", "-", bare, fixed = TRUE)))
  values
}

mx_stop_field <- function(text, line, column, is_header, format) {
  text <- sub("^\"(.*)\"$", "\\1", trim_text(text))
  mark <- setdiff(c(".", ","), format$dec)
  is_missing <- text %in% c("", "NA")
  fix <- if (!is.na(mx_csv_numbers(text, mark))) {
    paste0("If \"", mark, "\" is the decimal mark, give dec = \"", mark, "\". If not, remove it.")
  } else if (is_header) {
    paste0("If the line is a header, give skip = ", line, ". The rest must be plain numbers.")
  } else if (is_missing) {
    "Fill it in, or remove the sample."
  } else {
    "The file may hold only plain numbers, without units or marks between thousands."
  }
  found <- if (is_missing) "a missing value" else describe_value(strtrim(text, 40))
  mx_stop_line(format$path, line, "has ", found, " in column ", column, ".", fix = fix)
}

# list(ids, labels, files) from lines that hold an index, `width` labels and an image's path.
# `labels` has a column an image.
mx_read_image_list <- function(path, name, width) {
  path <- check_existing_file(path, name, "images.lst")
  pattern <- paste0("^((?:[^\\h,;]+[\\h,;]+){", width + 1, "})(.+)$")
  blocks <- mx_map_lines(path, function(lines, numbers) {
    lines <- trim_text(gsub("\"", "", lines, fixed = TRUE))
    fields <- strsplit(sub(pattern, "\\1", lines, perl = TRUE), "[\\h,;]+", perl = TRUE)
    values <- vapply(fields, function(x) mx_csv_numbers(x[0:width + 1], "."), numeric(width + 1))
    files <- sub(pattern, "\\2", lines, perl = TRUE)
    is_wrong <- !grepl(pattern, lines, perl = TRUE) | is.na(colSums(values)) |
      values[1, ] < 0 | values[1, ] >= 2^53 | grepl("^[-0-9.]+[\t,;]|\t", files)
    if (any(is_wrong)) {
      mx_stop_line(
        path, numbers[is_wrong][1], "is ", describe_value(strtrim(lines[is_wrong][1], 60)), ".",
        fix = paste0(
          "Each line must hold an index, ", count_of(width, "label"),
          " and the path of an image, with tabs between them."
        )
      )
    }
    list(values = values, files = files)
  })
  values <- do.call(cbind, lapply(blocks, `[[`, "values"))
  list(
    ids = values[1, ], labels = values[-1, , drop = FALSE],
    files = unlist(lapply(blocks, `[[`, "files"))
  )
}
