# Where each variable goes in the matrix, and the filling of it.
#
# The layout "indicators" is for a user's network: numbers and a 0/1 column for each level, in the
# variables' order, then flags for missing numbers. The layout "codes" is for the default network:
# numbers, then flags, then a column of codes for each factor. An encoding is given the columns
# of its numbers (`at`), of its missing-value flags (`flags_at`) and of its levels (`levels_at`).

lay_out <- function(spec, layout, unscaled = NULL) {
  encodings <- spec$encodings
  kinds <- encoding_kinds(encodings)
  widths <- vapply(encodings, `[[`, 0, "width", USE.NAMES = FALSE)
  starts <- cumsum(widths) - widths
  for (i in which(widths > 0)) {
    at <- starts[i] + seq_len(widths[i])
    encodings[[i]][[if (kinds[i] == "one_hot") "levels_at" else "at"]] <- at
    if (kinds[i] == "numeric" && any(unscaled[at], na.rm = TRUE)) {
      encodings[[i]] <- as_embedding_codes(encodings[[i]], which(unscaled[at]))
    }
  }
  used <- sum(widths)
  for (i in seq_along(encodings)) {
    count <- if (kinds[i] == "flag") 1 else length(encodings[[i]]$flagged)
    if (count == 0) next
    encodings[[i]][[if (kinds[i] == "flag") "levels_at" else "flags_at"]] <- used + seq_len(count)
    used <- used + count
  }
  coded <- which(kinds == "code")
  for (i in seq_along(coded)) encodings[[coded[i]]]$levels_at <- used + i
  if (layout == "codes") {
    levels <- lengths(lapply(encodings[coded], `[[`, "levels"), use.names = FALSE)
    spec$design <- list(numbers = sum(widths), flags = used - sum(widths), levels = levels)
  }
  spec$encodings <- encodings
  spec$layout <- layout
  spec$shape <- as.integer(used + length(coded))
  spec
}

# An embedding reads 0 as unknown, so a missing code needs no flag.
as_embedding_codes <- function(encoding, columns) {
  encoding$fill[columns] <- 0
  encoding$flagged <- setdiff(encoding$flagged, columns)
  encoding
}

# A spec from before there were layouts. Its centres, if it has any, stand in for missing values.
lay_out_older <- function(spec) {
  spec <- lay_out(spec, "indicators")
  spec$encodings <- lapply(spec$encodings, function(encoding) {
    c(encoding, list(fill = spec$center[encoding$at], missing = numeric(encoding$width)))
  })
  spec
}

gather_field <- function(encodings, field) unlist(lapply(encodings, `[[`, field), use.names = FALSE)

# Which columns of the matrix hold numbers, as opposed to indicators, flags and codes.
holds_numbers <- function(encodings) {
  numbers <- gather_field(encodings, "at")
  others <- c(gather_field(encodings, "flags_at"), gather_field(encodings, "levels_at"))
  seq_len(length(numbers) + length(others)) %in% numbers
}

# list(center, scale) for `rows` of the encoded matrix `x`.
table_scaling <- function(spec, x, rows, unscaled) {
  scaled <- holds_numbers(spec$encodings)
  if (spec$layout == "indicators") {
    scaled[intersect(which(as.logical(unscaled)), seq_along(scaled))] <- FALSE
    return(standardisation(engine_moments(x, rows), scaled))
  }
  scaling <- list(center = numeric(spec$shape), scale = rep(1, spec$shape))
  spread <- as.double(gather_field(spec$encodings, "spread"))
  scaling$center[scaled] <- as.double(gather_field(spec$encodings, "fill"))
  # Training cannot tell what a change in a constant does, so none reaches the network.
  scaling$scale[scaled] <- ifelse(spread > 0, spread, Inf)
  scaling
}

# The matrix for `rows` of the variables' `values`. `what` names new data, and is NULL in training.
encode_values <- function(spec, values, what = NULL, rows = NULL) {
  count <- if (is.null(rows)) NROW(values[[1]]) else length(rows)
  # Only its size is handed back: a reference kept by allocate() would have the matrix copied.
  x <- NULL
  allocate(length(x <- matrix(0, count, spec$shape)), count * as.double(spec$shape), "The table")
  unexpected <- NULL
  for (i in seq_along(values)) {
    encoding <- spec$encodings[[i]]
    value <- values[[i]]
    # Clean numbers take the short way, which is most of the cost of predicting one row.
    if (is_clean_number(value) && encoding$kind == "numeric" && encoding$width == 1) {
      x[, encoding$at] <- if (is.null(rows)) value else value[rows]
      next
    }
    name <- names(values)[i]
    value <- plain_column(value, column_subject(name, what), rows)
    if (is.null(encoding[["levels"]])) {
      numbers <- column_numbers(value, encoding, column_subject(name, what))
      if (anyNA(numbers)) {
        filled <- fill_numbers(numbers, encoding, column_subject(name, what))
        x[, encoding$flags_at] <- filled$flags
        numbers <- filled$numbers
        if (any(filled$unexpected > 0)) unexpected[name] <- max(filled$unexpected)
      }
      x[, encoding$at] <- numbers
      next
    }
    found <- level_codes(value, encoding, column_subject(name, what))
    if (found$unexpected > 0) unexpected[name] <- found$unexpected
    if (encoding$kind == "one_hot") {
      known <- which(found$codes > 0)
      x[known + as.double(count) * (encoding$levels_at[found$codes[known]] - 1)] <- 1
    } else if (encoding$kind == "flag") {
      x[, encoding$levels_at] <- c(encoding$share, 0, 1)[found$codes + 1L]
    } else {
      x[, c(encoding[["at"]], encoding$levels_at)] <- c(found$ranks, found$codes)
    }
  }
  if (length(unexpected) > 0) warn_unexpected_gaps(unexpected, what)
  x
}

is_clean_number <- function(x) {
  is.null(attributes(x)) && is.numeric(x) && !anyNA(x) && is.finite(sum(x, 0))
}
