# Which rows each member validates on.

# Returns `held`, a vector of rows for each member, and `record`, from which a fit that continues
# this one can draw the same rows again. `reused` says that they are the rows of `earlier`.
split_rows <- function(y, share, members, earlier = NULL) {
  if (!is.null(share)) check_share_of_rows(share)
  before <- earlier$split
  same_rows <- !is.null(before) && NROW(y) >= before$count &&
    before$outcome == digest(take_rows(y, seq_len(before$count)))
  if (same_rows && (is.null(share) || share == before$share)) {
    held <- with_random_state(before$random, {
      draw_held(take_rows(y, seq_len(before$count)), before$share, members)
    })
    return(list(held = held, record = before, reused = TRUE))
  }
  record <- list(
    count = NROW(y), outcome = digest(y), sorted = digest(sort(as.double(y))),
    share = if (is.null(share)) default_validation(NROW(y), members) else share,
    random = random_state()
  )
  held <- draw_held(y, record$share, members)
  if (length(held[[1]]) == 0) {
    if (isTRUE(share > 0)) stop_none_held(share, NROW(y))
    record$random <- NULL
  } else if (!is.null(earlier)) {
    warn_if_trained_on(record, earlier, same_rows)
  }
  list(held = held, record = record, reused = FALSE)
}

# Each class gives its share, and keeps at least one row for training. The members take their rows
# in turn from one shuffle, so they overlap only once all rows have been used.
draw_held <- function(y, share, members) {
  if (share == 0) {
    return(rep(list(integer()), members))
  }
  rows <- seq_len(NROW(y))
  groups <- if (is.factor(y)) split(rows, y, drop = TRUE) else list(rows)
  sizes <- lengths(groups)
  counts <- pmin(diff(c(0, round(cumsum(sizes) * share))), sizes - 1)
  draw <- function(group, count) group[sample.int(length(group), count)]
  drawn <- Map(draw, groups, pmin(counts * members, sizes))
  lapply(seq_len(members), function(member) {
    part <- function(rows, count) {
      rows[((member - 1) * count + seq_len(count) - 1) %% length(rows) + 1]
    }
    sort(unlist(Map(part, drawn, counts), use.names = FALSE))
  })
}

# Fits of format 1 have no record of their rows, so their number is all there is to go by.
warn_if_trained_on <- function(record, earlier, same_rows) {
  seen <- if (earlier$version == 1) {
    record$count %in% cumsum(earlier$rows)
  } else {
    same_rows || identical(record$sorted, earlier$split$sorted)
  }
  if (!seen) {
    return(invisible())
  }
  warn_tnr(
    "data", "`model` seems to have been trained on rows that now validate it, ",
    "so the validation figures are too hopeful.",
    fix = "Give `validation` rows that it has not seen, or use `validation = 0`."
  )
}

stop_none_held <- function(share, rows) {
  stop_tnr(
    "data", "`validation = ", share, "` holds out none of the ", count_of(rows, "row"), ".",
    fix = "Give a larger share, or `validation = 0` to train on every row."
  )
}

stop_validation <- function(validation) {
  stop_argument("validation", "a share of rows, from 0 and below 1, or list(x, y)", validation)
}

check_share_of_rows <- function(share) {
  if (!is.numeric(share) || !isTRUE(share >= 0 & share < 1)) stop_validation(share)
}

# R's generator has no state until it is first used.
random_state <- function() {
  if (!exists(".Random.seed", globalenv(), inherits = FALSE)) stats::runif(1)
  globalenv()$.Random.seed
}

set_random_state <- function(state) {
  if (!is.null(state)) assign(".Random.seed", state, envir = globalenv()) # nolint: object_name.
}

# Runs `code` from that state of the generator, and then puts the present one back.
with_random_state <- function(state, code) {
  present <- random_state()
  on.exit(set_random_state(present))
  set_random_state(state)
  code
}
