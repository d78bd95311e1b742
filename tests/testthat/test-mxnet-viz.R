residual_net <- function() {
  x <- mx.symbol.Convolution(
    mx.symbol.Variable("data"),
    kernel = c(3, 5), stride = c(2, 2), num_filter = 4, name = "co\"nv"
  )
  x <- mx.symbol.elemwise_add(x, mx.symbol.Activation(x, act_type = "relu", name = "a"), name = "b")
  mx.symbol.SoftmaxOutput(mx.symbol.FullyConnected(x, num_hidden = 2, name = "fc"), name = "out")
}

test_that("graph.viz() lists inputs and operators with their shapes", {
  picture <- graph.viz(residual_net(), shape = c(9, 9, 1, 6), direction = "LR")
  expect_equal(picture$nodes$name, c("data", "co\"nv", "a", "b", "fc", "out"))
  expect_equal(picture$nodes$detail, c("", "3 x 5 / 2 x 2, 4", "relu", "", "2", ""))
  expect_equal(picture$nodes$shape, paste(c("9 x 9 x 1", rep("4 x 3 x 4", 3), "2", "2"), "x 6"))
  expect_equal(picture$edges, data.frame(from = c(1, 2, 2, 3, 4, 5), to = c(2, 3, 4, 4, 5, 6)))
  expect_match(picture$dot, "rankdir = LR.*co\\\\\"nv.*n5 -> n6")
  expect_equal(graph.viz(residual_net()$as.json())$edges, picture$edges)
  expect_error(graph.viz(1), class = "tnr_error_argument")
  expect_error(graph.viz(residual_net(), shape = c(2, 2, 1, 6)), class = "tnr_error_shape")
})

test_that("printing the picture draws its boxes", {
  file <- withr::local_tempfile()
  withr::with_pdf(file, compress = FALSE, useKerning = FALSE, {
    print(graph.viz(residual_net()))
    plot(graph.viz(mx.symbol.Variable("alone")))
  })
  for (text in c("FullyConnected", "alone")) {
    expect_true(any(grepl(text, readLines(file, warn = FALSE), fixed = TRUE, useBytes = TRUE)))
  }
})
