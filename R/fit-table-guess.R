# What a column of text really holds, and columns that only identify their rows.

# A user's network was built for a width, so for it text always stays a column for each value.
learn_categorical <- function(value, name, layout, role) {
  distinct <- distinct_text(value)
  if (all(is_blank(distinct$text)) && (layout == "codes" || anyNA(value))) {
    return(leave_out_empty(name))
  }
  guess <- guess_text(value, distinct, name, role$literal)
  acted_on <- c("numbers", "dates", "times", if (!role$alone) "identifiers")
  if (layout == "codes" && guess$holds %in% acted_on) {
    return(learn_guessed(value, guess, name))
  }
  encoding <- learn_levels(value, distinct, name, layout)
  if (guess$holds != "categories") warn_kept_as_levels(guess, name, length(encoding$levels))
  encoding
}

# What the column `holds`, with an `example`. Numbers, dates and times come with their `numbers`,
# one for each row.
guess_text <- function(value, distinct, name, literal) {
  if (literal || is.logical(value) || is.ordered(value)) {
    return(list(holds = "categories"))
  }
  counts <- tabulate(distinct$index, length(distinct$text))
  some <- trim_text(spread_sample(distinct$text, 1000))
  some <- some[!is_missing_word(some)]
  guess <- NULL
  if (length(some) > 0 && mean(grepl("^\\W{0,3}\\d", some, perl = TRUE)) >= 0.5) {
    text <- trim_text(distinct$text)
    known <- !is_missing_word(text)
    guess <- guess_dates(text, known, some)
    if (is.null(guess)) guess <- guess_numbers(text, known, counts, is.factor(value), name)
    if (!is.null(guess$numbers)) guess$numbers <- guess$numbers[distinct$index]
  }
  if (is.null(guess$numbers) && is_mostly_distinct(counts[!is_blank(distinct$text)])) {
    guess <- list(holds = "identifiers", perhaps = guess$holds, example = c(guess$example, some)[1])
  }
  if (is.null(guess)) list(holds = "categories") else guess
}

is_mostly_distinct <- function(counts) sum(counts) >= 10 && length(counts) > 0.9 * sum(counts)

guess_dates <- function(text, known, some) {
  for (holds in c("dates", "times")) {
    parse <- if (holds == "dates") parse_dates else parse_clock
    if (anyNA(parse(some))) next
    numbers <- parse(text)
    if (!anyNA(numbers[known])) {
      return(list(holds = holds, numbers = numbers, example = some[1]))
    }
  }
  like_date <- "^(\\d{1,4}([-/.])\\d\\d?\\2\\d{1,4}|\\d\\d?[- ]\\p{L}{3,9}[- ]\\d{2,4})($|[ T])"
  if (mean(grepl(like_date, some, perl = TRUE)) >= 0.8) {
    unread <- text[known & is.na(parse_dates(text))]
    if (anyNA(parse_with_mark(unread, ","))) list(holds = "other dates", example = unread[1])
  }
}

guess_numbers <- function(text, known, counts, is_factor, name) {
  style <- number_style(text[known])
  numbers <- parse_numbers(text, style)
  read <- !is.na(numbers)
  share <- sum(counts[read]) / sum(counts[known])
  if (share < 0.5 || are_codes(text, known, is_factor)) {
    return(NULL)
  }
  style$words <- text[known & !read]
  if (length(style$words) > 0 && (share < 0.8 || sum(read) <= 10)) {
    meant <- is_factor && sum(read) <= 10
    return(if (!meant) list(holds = "numbers and words", example = style$words[1]))
  }
  rows <- if (all(counts[read] == 1)) numbers[read]
  if (all(grepl("^\\d+$", text[read])) && looks_like_row_numbers(rows, name, FALSE)) {
    return(NULL)
  }
  list(
    holds = "numbers", numbers = numbers, style = style, example = text[read][1],
    reading = describe_reading(text, numbers), gaps = text[!read & !is_blank(text)]
  )
}

# Digits with a zero in front are labels, as postcodes are. So is a factor of plain numbers, which
# no reader of files makes, unless they are many and have decimals.
are_codes <- function(text, known, is_factor) {
  if (any(grepl("^0\\d+$", text[known]))) {
    return(TRUE)
  }
  text <- text[!is_blank(text)]
  numbers <- suppressWarnings(as.double(text))
  is_factor && !anyNA(numbers) && (length(text) <= 20 || all(numbers == round(numbers)))
}

learn_guessed <- function(value, guess, name) {
  subject <- column_subject(name)
  if (guess$holds == "dates") {
    return(learn_dates(value, name, "codes"))
  }
  if (guess$holds == "times") {
    return(c(learn_numbers(guess$numbers, subject, "codes"), list(units = "secs", clock = TRUE)))
  }
  if (guess$holds == "identifiers") {
    warn_tnr(
      "data", subject, " has a different value in nearly every row, such as ",
      quote_levels(guess$example), ", so it was left out as an identifier.",
      fix = c(conversion_advice(guess$perhaps), paste("Remove it, or", keep_advice))
    )
    return(list(kind = "unused", reason = "an identifier"))
  }
  encoding <- learn_numbers(guess$numbers, subject, "codes")
  warn_tnr(
    "data", subject, " is text, and was read as numbers: ", guess$reading,
    if (length(guess$gaps) > 0) paste(", and", quote_levels(guess$gaps), "as missing"), ".",
    fix = c(
      if (!is.na(guess$style$ambiguous)) "Check this: the mark could be for thousands or decimals.",
      paste("Convert it to numbers yourself, or", keep_advice)
    )
  )
  c(encoding, list(style = guess$style))
}

warn_kept_as_levels <- function(guess, name, levels) {
  warn_tnr(
    "data", column_subject(name), " seems to hold ", sub("other ", "", guess$holds), ", such as ",
    quote_levels(guess$example), ", but was used as ", count_of(levels, "category", "categories"),
    ".",
    fix = c(conversion_advice(guess$holds), paste("Otherwise,", keep_advice))
  )
}

conversion_advice <- function(holds) {
  switch(c(holds, "")[1],
    "identifiers" = "Remove it if it only identifies the rows.",
    "dates" = ,
    "other dates" = "If these are dates, convert them with as.Date() and its `format`.",
    "times" = "If these are times, convert them with as.difftime().",
    "numbers" = ,
    "numbers and words" = "If these are numbers, convert them, with NA for those that are missing."
  )
}

keep_advice <- "wrap the column in I() to keep it as categories."

# Such a column is kept, since a time index looks just the same.
check_row_numbers <- function(value, name, chosen) {
  if (is.matrix(value) || !looks_like_row_numbers(value, name, chosen)) {
    return(invisible())
  }
  warn_tnr(
    "data", column_subject(name), " looks like an identifier: it has a different whole number in ",
    "every row. It was used as a number.",
    fix = "Remove it, or wrap the column in I() if its size or order matters."
  )
}

# Distinct whole numbers that are named as an identifier, or that run with few gaps.
looks_like_row_numbers <- function(numbers, name, chosen) {
  some <- if (length(numbers) >= 10) spread_sample(numbers, 50)
  if (is.null(some) || anyNA(some) || any(some != round(some))) {
    return(FALSE)
  }
  words <- tolower(gsub("(\\p{Ll})(\\p{Lu})", "\\1_\\2", as_utf8(name), perl = TRUE))
  has_word <- function(pattern) grepl(paste0("(^|[^a-z])(", pattern, ")($|[^a-z])"), words)
  named <- has_word("id|key|uid|rowid|row_?names?") || grepl("^(X|\\.\\.\\.1)$", name) && !chosen
  timed <- has_word("t|time|trend|step|period|date|year|yr|quarter|month|week|day|hour|minute")
  running <- isTRUE(as.double(max(numbers)) - min(numbers) < 2 * length(numbers))
  suspect <- named || running && !chosen && !timed && length(numbers) >= 20
  suspect && !anyDuplicated(numbers) && isTRUE(all(numbers == round(numbers)))
}
