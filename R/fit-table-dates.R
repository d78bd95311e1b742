# Dates and times become a trend, and a sine and cosine for each cycle of the calendar.

seconds_in <- c(day = 86400, week = 7 * 86400, year = 365.2425 * 86400)

# `zone` is the time zone on whose clock instants are read. Plain dates have none.
learn_dates <- function(value, name, layout) {
  zone <- training_zone(value)
  seconds <- clock_seconds(value, zone, column_subject(name))
  if (!inherits(value, "POSIXct") && all(seconds %% 86400 == 0, na.rm = TRUE)) zone <- NULL
  cycles <- varying_cycles(seconds[!is.na(seconds)])
  encoding <- learn_numbers(date_features(seconds, cycles), column_subject(name), layout)
  encoding[c("kind", "flagged")] <- list("date", intersect(encoding$flagged, 1L))
  c(encoding, list(zone = zone, cycles = cycles))
}

# The session's zone is kept by name, since another session may predict.
training_zone <- function(value) {
  if (!inherits(value, "POSIXct")) {
    return("UTC")
  }
  zone <- c(attr(value, "tzone")[1], Sys.getenv("TZ"))
  if (!any(nzchar(zone))) zone <- suppressWarnings(Sys.timezone())
  c(zone[!is.na(zone) & nzchar(zone)], "UTC")[1]
}

# A cycle counts where the data go round it. Monthly data have no weekdays, nor yearly ones seasons.
varying_cycles <- function(seconds) {
  days <- sort(unique(floor(seconds / 86400)))
  span <- max(seconds) - min(seconds)
  step <- min(diff(days), Inf)
  varies <- c(
    day = any(seconds %% 86400 != seconds[1] %% 86400),
    week = step < 28 && any(days %% 7 != days[1] %% 7),
    year = step < 365
  )
  names(seconds_in)[varies & span >= 0.9 * seconds_in]
}

date_features <- function(seconds, cycles) {
  features <- matrix(seconds / 86400, length(seconds), 1 + 2 * length(cycles))
  for (i in seq_along(cycles)) {
    turns <- seconds / seconds_in[[cycles[i]]]
    angle <- 2 * pi * (turns - floor(turns))
    # Rounded, or scaling would blow up the last digits of a wave that the data hold still.
    features[, 2 * i + 0:1] <- round(1e6 * c(sin(angle), cos(angle))) / 1e6
  }
  features
}

# Seconds since 1970 began, by the clock on the wall in `zone`. Without a zone only the date counts,
# as it is shown.
clock_seconds <- function(value, zone, subject) {
  if (is.character(value) || is.factor(value)) {
    seconds <- text_seconds(value, zone, subject)
  } else if (!inherits(value, c("Date", "POSIXct"))) {
    stop_changed_type(subject, "dates", value, "Convert it with as.Date() or as.POSIXct().")
  } else if (any(is.infinite(value))) {
    stop_unusable(subject, sum(is.infinite(value)), "infinite")
  } else if (inherits(value, "Date")) {
    seconds <- floor(as.double(value)) * 86400
  } else {
    seconds <- wall_clock(as.double(value), c(zone, attr(value, "tzone"), "")[1])
  }
  if (is.null(zone)) floor(seconds / 86400) * 86400 else seconds
}

wall_clock <- function(instants, zone) {
  if (zone == "UTC") {
    return(instants)
  }
  local <- as.POSIXlt(.POSIXct(instants, zone))
  as.double(as.Date(local)) * 86400 + local$hour * 3600 + local$min * 60 + local$sec
}

text_seconds <- function(value, zone, subject) {
  distinct <- distinct_text(value)
  text <- trim_text(distinct$text)
  seconds <- parse_dates(text, zone)
  unread <- text[is.na(seconds)]
  unread <- unread[!is_missing_word(unread)]
  if (length(unread) > 0) {
    stop_tnr(
      "data", subject, " held dates in training, but now has ", quote_levels(unread), ".",
      fix = "Write dates as 2024-12-31, or convert them with as.Date() and its `format`."
    )
  }
  seconds[distinct$index]
}

# Clock seconds from text that starts with the year, such as "2024-12-31" or
# "2024-12-31T23:59:00+01:00"; NA for anything else. An offset makes it an instant.
parse_dates <- function(text, zone = "UTC") {
  pattern <- "^(\\d{4}[-/]\\d\\d?[-/]\\d\\d?)(?:[T ]([\\d:.]+) ?(Z|UTC|[-+]\\d\\d(?::?\\d\\d)?)?)?$"
  seconds <- rep(NA_real_, length(text))
  fits <- grepl(pattern, text, perl = TRUE)
  # Each part is read once for each of its distinct values, of which there are few.
  part <- function(group, read) {
    parts <- sub(pattern, group, text[fits], perl = TRUE)
    distinct <- unique(parts)
    read(distinct)[match(parts, distinct)]
  }
  days <- part("\\1", function(x) as.double(as.Date(chartr("/", "-", x), "%Y-%m-%d")))
  clock <- days * 86400 + part("\\2", function(x) ifelse(nzchar(x), parse_clock(x), 0))
  offset <- part("\\3", parse_offset)
  instant <- !is.na(offset) & !is.null(zone)
  if (any(instant)) clock[instant] <- wall_clock((clock - offset)[instant], zone)
  replace(seconds, fits, clock)
}

# Seconds from "9:30" or "09:30:15.5"; NA for anything else.
parse_clock <- function(text) {
  pattern <- "^(\\d\\d?):([0-5]\\d)(?::([0-5]\\d(?:\\.\\d+)?))?$"
  text[!grepl(pattern, text, perl = TRUE)] <- NA
  part <- function(group) as.double(sub(pattern, group, text, perl = TRUE))
  part("\\1") * 3600 + part("\\2") * 60 + part("0\\3")
}

parse_offset <- function(text) {
  digits <- substr(paste0(gsub("\\D", "", text), "0000"), 1, 4)
  seconds <- as.double(substr(digits, 1, 2)) * 3600 + as.double(substr(digits, 3, 4)) * 60
  ifelse(nzchar(text), ifelse(startsWith(text, "-"), -seconds, seconds), NA)
}
