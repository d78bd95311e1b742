test_that("R's arguments become MXNet's strings", {
  strings <- mx_attr_strings(list(
    kernel = c(3, 5), shape = 0, target.shape = 4L, pad = "(5,3)", num.filter = 100000, axis = -1,
    no_bias = TRUE, eps = 1e-5, end = c(NA, 2), axes = integer(), layout = NULL
  ))
  expect_identical(strings, c(
    kernel = "(5, 3)", shape = "(0,)", target_shape = "(4,)", pad = "(5,3)", num_filter = "100000",
    axis = "-1", no_bias = "true", eps = "1e-05", end = "(2, None)", axes = "()"
  ))
  expect_length(mx_attr_strings(list()), 0)
  for (bad in list(list(1), factor("a"), c("a", "b"), NA, sum)) {
    expect_error(mx_attr_strings(list(p = bad)), "`p`", class = "tnr_error_argument")
  }
})

test_that("numbers survive as strings, whatever the decimal mark", {
  withr::local_options(OutDec = ",")
  withr::local_seed(1)
  numbers <- c(rnorm(50) * 10^sample(-30:30, 50), 1 / 3, Inf, -Inf)
  strings <- vapply(numbers, function(x) mx_attr_strings(list(scalar = x)), "")
  expect_equal(as.double(strings), numbers, tolerance = 1e-15)
})

test_that("each spelling that MXNet's files use is read", {
  for (text in c("(3,3)", "(3, 3)", "[3, 3]", "(3L, 3L)", "(3,3,)")) {
    expect_identical(mx_parse_tuple(text), c(3L, 3L))
  }
  expect_identical(lapply(c("(3,)", "3", "()", "(None, -1)"), mx_parse_tuple), list(
    3L, 3L, integer(), c(NA, -1L)
  ))
  for (text in c("(3", "(a)", "(1.5, 2)", "(,3)", "(1e10)")) expect_null(mx_parse_tuple(text))
  flags <- vapply(c("True", "true", "1", "False", "false", "0"), mx_parse_flag, NA)
  expect_identical(unname(flags), rep(c(TRUE, FALSE), each = 3))
})

test_that("parameters are typed and completed, and annotations are passed over", {
  attrs <- mx_parse_attrs("FullyConnected", c(num_hidden = "3", `__lr_mult__` = "2"))
  expect_identical(attrs, list(num_hidden = 3L, no_bias = FALSE, flatten = TRUE))
  expect_null(mx_parse_attrs("slice_axis", c(axis = "0", begin = "1", end = "None"))[["end"]])
})

test_that("a wrong operator or parameter is refused by name", {
  dense <- function(...) mx_parse_attrs("FullyConnected", c(character(), ...))
  expect_error(dense(), "needs `num_hidden`", class = "tnr_error_argument")
  expect_error(dense(num_hiden = "3"), "Did you mean `num_hidden`", class = "tnr_error_argument")
  expect_error(dense(num_hidden = "2.5"), "whole number", class = "tnr_error_argument")
  expect_error(dense(num_hidden = "None"), "whole number", class = "tnr_error_argument")
  expect_error(dense(num_hidden = "2", no_bias = "yes"), "`no_bias`", class = "tnr_error_argument")
  expect_error(dense(num_hidden = "0"), "num_hidden", class = "tnr_error_unsupported")
  expect_error(mx_parse_attrs("Activation", c(act_type = "x")), "\"relu\"", class = "tnr_error")
  expect_error(mx_parse_attrs("add_n", c(num_args = "2000000000")), "num_args", class = "tnr_error")
  expect_error(mx_operator_name("Custom"), "`Custom`", class = "tnr_error_unsupported")
})
