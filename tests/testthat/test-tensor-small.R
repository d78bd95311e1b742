test_that("small results keep their numbers, whatever their layout, through a collection", {
  # On both sides of the size up to which R holds a result's numbers itself.
  for (columns in c(1, 5, 128, 129)) {
    a <- array(seq_len(16 * columns), c(2, 8, columns))
    for (dtype in c("float32", "float64", "int32", "int64")) {
      turned <- aperm(tnr_tensor(a, dtype), c(2, 3, 1))
      part <- turned[c(7, 4, 1), , 2:1, drop = FALSE]
      copy <- turned
      copy[1, 1, 1] <- 0L
      gc(full = FALSE)
      expected <- aperm(a, c(2, 3, 1))
      expect_equal(as.array(turned), expected)
      expect_equal(as.array(part), expected[c(7, 4, 1), , 2:1, drop = FALSE])
      expect_equal(as.array(copy), replace(expected, 1, 0))
      expect_identical(as.array(turned > 3L), expected > 3)
      expect_equal(as.array(unserialize(serialize(turned, NULL))), expected)
      expect_identical(tnr_dtype(part), dtype)
    }
  }
})

test_that("the shortcuts for indexing and summaries carry gradients", {
  m <- matrix(c(3, 1, 4, 1.5, 5, 9), 2)
  slope <- tnr_grad(function(x) sum(x[2, ] * 2) + max(x[, 2:1]) + mean(x[1, c(1, 3)]))
  expect_equal(as.array(slope(tnr_tensor(m))), matrix(c(0.5, 2, 1, 2, 0.5, 2), 2))
})
