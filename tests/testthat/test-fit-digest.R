# Checkpoints and fits hold digests, so these numbers must never change.
test_that("digests are those that saved files hold", {
  bytes <- function(n) {
    values <- as.raw((seq_len(n)^2 * 7) %% 256)
    if (n >= 4) values[1:4] <- as.raw(c(0, 0, 0, 128)) # the word that R reads as NA
    values
  }
  expect_identical(
    vapply(lapply(c(0, 1, 3, 4, 7, 4096, 4101, 140003), bytes), engine_digest, 0),
    c(0, 1000010, 3432400807, 2151483675, 2055327919, 1192313911, 3518825921, 2794765274)
  )
  expect_identical(digest(seq_len(3e5)), digest(seq_len(3e5) + 0L)) # only the second is in memory
  expect_identical(digest(iris), 4194071490)
  expect_identical(digest(matrix(seq_len(3e5) / 7, 100)), 1198341864)
})
