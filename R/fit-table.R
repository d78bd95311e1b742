# Turns the variables of a table into a numeric matrix, the same way in fitting and in prediction.

# Returns the recipe `spec`, learned from `rows`, and the matrix `x` of those rows.
learn_table <- function(variables, rows) {
  if (length(variables$expressions) == 0) {
    stop_tnr("data", "There are no predictors.", fix = "Give at least one besides the outcome.")
  }
  values <- variable_values(variables, variables$data)
  expressions <- Map(
    function(value, call) if (is.call(call)) stats::makepredictcall(value, call) else call,
    values, variables$expressions
  )
  check_row_by_row(expressions, values, variables)
  if (!is.null(rows)) values <- lapply(values, take_rows, rows)
  spec <- list(
    kind = "table", expressions = expressions, columns = variables$columns,
    scope = variables$scope, encodings = Map(learn_encoding, values, names(values))
  )
  spec$shape <- sum(encoding_widths(spec$encodings))
  list(spec = spec, x = encode_values(spec, values))
}

# predict() works the terms out on its own rows, where one such as x - mean(x) means something else.
# A term that fails on a few rows is let through, since it fails loudly in predict() too.
check_row_by_row <- function(expressions, values, variables) {
  rows <- seq_len(min(ceiling(nrow(variables$data) / 2), 100))
  env <- scope_environment(variables$scope)
  for (i in which(vapply(expressions, is.call, NA))) {
    used <- intersect(all.vars(expressions[[i]]), variables$columns)
    same <- tryCatch(suppressWarnings({
      part <- eval(expressions[[i]], variables$data[rows, used, drop = FALSE], env)
      isTRUE(all.equal(as.vector(part), as.vector(take_rows(values[[i]], rows))))
    }), error = function(e) TRUE)
    if (same) next
    warn_tnr(
      "data", "`", names(values)[i], "` depends on which rows it is given, ",
      "so predict() will not work it out as training did.",
      fix = "Compute it as a column of the data. Centring and scaling are done for you."
    )
  }
}

encode_table <- function(spec, data, what) {
  data <- as_table(data, what)
  check_has_columns(names(data), spec$columns, what)
  check_column_names(names(data), spec$columns, what)
  if (nrow(data) == 0) {
    return(matrix(0, 0, spec$shape))
  }
  encode_values(spec, variable_values(spec, data))
}

as_table <- function(data, what) {
  if (is.data.frame(data)) {
    return(data)
  }
  if (is.matrix(data) && !is.null(colnames(data))) {
    return(as.data.frame(data))
  }
  if (is.list(data) && length(unique(lengths(data))) == 1 && !is.null(names(data))) {
    return(list2DF(data))
  }
  stop_tnr("argument", what, " must be a data frame, not ", describe_value(data), ".")
}

check_has_columns <- function(names, needed, what) {
  absent <- setdiff(needed, names)
  if (length(absent) > 0) {
    stop_tnr(
      "data", what, " lacks the ", if (length(absent) == 1) "column " else "columns ",
      quote_names(absent), ".",
      fix = "Columns are matched by name. Give all that the model was fitted with."
    )
  }
}

check_column_names <- function(names, used, what) {
  fix <- "Give each column its own name, for example with make.names(unique = TRUE)."
  if (anyNA(used) || !all(nzchar(used))) {
    stop_tnr("data", what, " has a column without a name.", fix = fix)
  }
  twice <- intersect(used, names[duplicated(names)])
  if (length(twice) > 0) {
    stop_tnr("data", what, " has more than one column named ", quote_names(twice), ".", fix = fix)
  }
}

variable_values <- function(spec, data) {
  rows <- nrow(data)
  places <- match(names(spec$expressions), names(data))
  is_column <- vapply(spec$expressions, is.name, NA) & !is.na(places)
  values <- stats::setNames(unclass(data)[places], names(spec$expressions))
  env <- scope_environment(spec$scope)
  values[!is_column] <- lapply(spec$expressions[!is_column], evaluate_variable, data, env)
  for (i in which(vapply(values, NROW, 0) != rows)) {
    stop_tnr(
      "data", "`", names(values)[i], "` must have a value for each of the ", count_of(rows, "row"),
      ", but it is ", describe_value(values[[i]]), ".",
      fix = "Make it a column of the data."
    )
  }
  values
}

take_rows <- function(x, rows) if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]

is_categorical <- function(x) (is.factor(x) || is.character(x) || is.logical(x)) && NCOL(x) == 1

# These classes answer is.numeric(), but their cells are not the numbers that they stand for.
is_plain_numeric <- function(x) is.numeric(x) && !inherits(x, c("integer64", "Surv", "tnr_symbol"))

describe_column <- function(x) {
  if (is.object(x)) paste("of class", class(x)[1]) else paste("of type", typeof(x))
}

learn_encoding <- function(value, name) {
  if (is_plain_numeric(value) && length(dim(value)) <= 2) {
    return(list(kind = "numeric", width = NCOL(value)))
  }
  if (!is_categorical(value)) {
    stop_tnr(
      "data", "Column `", name, "` is ", describe_column(value), ", which tnr cannot use.",
      fix = "Convert it with as.numeric() or factor(), or leave it out."
    )
  }
  levels <- levels(droplevels(as.factor(value)))
  check_level_count(name, length(levels), length(value))
  list(kind = "one_hot", width = length(levels), levels = levels)
}

# An identifier column of a large table would fill the memory with zeros.
check_level_count <- function(name, levels, rows) {
  if (levels > 200 && as.double(levels) * rows > 1e8) {
    stop_tnr(
      "data", "Column `", name, "` has ", format_count(levels), " different values in ",
      count_of(rows, "row"), ", too many to give each a column.",
      fix = "Leave it out if it identifies rows, or merge its rare values."
    )
  }
}

encoding_widths <- function(encodings) vapply(encodings, `[[`, 0L, "width", USE.NAMES = FALSE)

# Which columns of the matrix hold numbers, as opposed to indicators.
holds_numbers <- function(encodings) {
  kinds <- vapply(encodings, `[[`, "", "kind", USE.NAMES = FALSE)
  rep(kinds == "numeric", encoding_widths(encodings))
}

encode_values <- function(spec, values) {
  rows <- NROW(values[[1]])
  x <- allocate(matrix(0, rows, spec$shape), rows * as.double(spec$shape), "The table")
  before <- 0
  for (i in seq_along(values)) {
    encoding <- spec$encodings[[i]]
    name <- names(values)[i]
    if (is.atomic(values[[i]]) && anyNA(values[[i]])) {
      stop_unusable(paste0("Column `", name, "`"), sum(is.na(values[[i]])), "missing")
    }
    if (encoding$kind == "numeric") {
      x[, before + seq_len(encoding$width)] <- checked_numbers(values[[i]], encoding, name)
    } else {
      x[seq_len(rows) + rows * (before + level_codes(values[[i]], encoding, name) - 1)] <- 1
    }
    before <- before + encoding$width
  }
  x
}

checked_numbers <- function(value, encoding, name) {
  if (!is_plain_numeric(value)) {
    stop_tnr(
      "data", "Column `", name, "` held numbers in training, but is now ", describe_column(value),
      ".",
      fix = "Convert it to numbers."
    )
  }
  if (NCOL(value) != encoding$width) {
    stop_tnr(
      "data", "`", name, "` had ", count_of(encoding$width, "column"), " in training, but now has ",
      NCOL(value), "."
    )
  }
  infinite <- sum(is.infinite(value))
  if (infinite > 0) stop_unusable(paste0("Column `", name, "`"), infinite, "infinite")
  as.double(value)
}

level_codes <- function(value, encoding, name) {
  codes <- match(as.character(value), encoding$levels)
  if (anyNA(codes)) {
    unseen <- unique(as.character(value)[is.na(codes)])
    stop_tnr(
      "data", "Column `", name, "` has ", quote_levels(unseen), ", which training did not see.",
      fix = paste0("Remove those rows, or recode to ", quote_levels(encoding$levels, "or"), ".")
    )
  }
  codes
}

quote_levels <- function(levels, last = "and") {
  enumerate(encodeString(levels, quote = "\""), last, most = 6)
}

stop_unusable <- function(subject, count, problem) {
  stop_tnr(
    "data", subject, " has ", count_of(count, paste(problem, "value")), ".",
    fix = "Replace such values, or remove their rows."
  )
}
