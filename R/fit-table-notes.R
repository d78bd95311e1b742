# What print() says was done to the predictors: a line for each kind of thing, or none.
table_notes <- function(spec) {
  if (is.null(spec$layout)) {
    return(character())
  }
  encodings <- spec$encodings
  labels <- as_utf8(names(encodings))
  has <- function(field) !vapply(lapply(encodings, `[[`, field), is.null, NA)
  missing <- vapply(encodings, function(encoding) max(encoding$missing), 0)
  if (spec$kind == "array") {
    missing <- encodings[[1]]$missing
    labels <- if (is.null(spec$columns)) paste("column", seq_along(missing)) else spec$columns
  }
  counted <- paste0(labels, " (", format_count(missing), ")")
  line <- function(start, items) if (length(items) > 0) paste(start, enumerate(items, most = 5))
  as.character(c(
    line("Imputed and flagged missing values in", counted[missing > 0]),
    line("Read text as numbers in", labels[has("style")]),
    line("Took a trend and calendar cycles from", labels[encoding_kinds(encodings) == "date"]),
    line("Left out", sprintf("%s (%s)", as_utf8(names(spec$left_out)), spec$left_out))
  ))
}
