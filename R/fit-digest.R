# One number that stands for an R value, to notice other data or a damaged file. The arithmetic is
# exact, so every machine gets the same number. It is no defence against forgery.

digest_modulus <- 2^31 - 1

# Factors count by their labels and code by its text. Environments and other attributes than
# names and dimensions are passed over.
digest <- function(x) {
  if (is.function(x) || is.language(x)) x <- deparse(x, control = NULL)
  if (inherits(x, "tnr_tensor")) x <- engine_array(x)
  parts <- if (is.list(x)) {
    c(vapply(unclass(x), digest, 0), if (!is.null(names(x))) digest_vector(names(x)))
  } else if (is.factor(x)) {
    c(digest_vector(levels(x)), digest_vector(x))
  } else if (is.atomic(x)) {
    c(digest_vector(x), dim(x))
  }
  Reduce(join_digests, parts, 1)
}

join_digests <- function(so_far, part) (so_far * 1000003 + part) %% digest_modulus

# In blocks, so that large data are not copied whole.
digest_vector <- function(x) {
  total <- length(x) %% digest_modulus
  block <- 2^14
  for (start in block * (seq_len(ceiling(length(x) / block)) - 1)) {
    values <- as.vector(.subset(x, (start + 1):min(start + block, length(x))))
    total <- join_digests(total, digest_bytes(as_bytes(values)))
  }
  total
}

as_bytes <- function(values) {
  if (is.character(values)) values <- enc2utf8(values)
  writeBin(values, raw(), endian = "little", useBytes = TRUE)
}

# Pairs of bytes times their places: the sum stays below 2^53, where doubles are exact.
digest_bytes <- function(bytes) {
  if (length(bytes) %% 2 == 1) bytes <- c(bytes, as.raw(1))
  pairs <- readBin(bytes, "integer", length(bytes) / 2, size = 2, signed = FALSE, endian = "little")
  places <- as.double(seq_along(pairs))
  if (length(pairs) > 2^18) places <- places %% 1021 + 1
  sum(pairs * places) %% digest_modulus
}
