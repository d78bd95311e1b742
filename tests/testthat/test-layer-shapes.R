test_that("each layer works out its output's shape", {
  image <- tnr_input(c(28, 20, 6))
  cases <- list(
    list(image, c(28, 20, 6)),
    list(tnr_dense(image, 5), c(28, 20, 5)),
    list(tnr_conv(image, 4, kernel = 5), c(24, 16, 4)),
    list(tnr_conv(image, 4, kernel = c(3, 1), stride = 2), c(13, 10, 4)),
    list(tnr_conv(image, 4, kernel = 4, stride = 3, padding = "same"), c(10, 7, 4)),
    list(tnr_conv(image, 9, kernel = 3, dilation = 2, padding = c(1, 0), groups = 3), c(26, 16, 9)),
    list(tnr_conv(tnr_input(c(9, 2)), 4, kernel = 3), c(7, 4)),
    list(tnr_conv(tnr_input(c(5, 6, 7, 2)), 4, kernel = 3), c(3, 4, 5, 4)),
    list(tnr_pool(image, 3), c(9, 6, 6)),
    list(tnr_pool(image, 3, padding = "same"), c(10, 7, 6)),
    list(tnr_pool(image, 3, "mean", stride = 1), c(26, 18, 6)),
    list(tnr_global_pool(image), 6),
    list(tnr_flatten(image), 28 * 20 * 6),
    list(image |> tnr_batch_norm() |> tnr_layer_norm() |> tnr_dropout(0.5), c(28, 20, 6))
  )
  for (case in cases) expect_equal(dim(case[[1]]), c(NA, case[[2]]))
})

test_that("a symbol prints as a table of layers", {
  expect_snapshot({
    tnr_input(c(28, 28, 1)) |>
      tnr_conv(20, kernel = 5, activation = "relu") |>
      tnr_pool(2) |>
      tnr_conv(50, kernel = 3, stride = 2, groups = 2) |>
      tnr_batch_norm(activation = "relu") |>
      tnr_flatten() |>
      tnr_dropout(0.25) |>
      tnr_dense(10, name = "scores")

    x <- tnr_input(4)
    residual <- x + tnr_dense(x, 4, activation = function(z) z * tanh(z))
    2 * tnr_dense(tnr_concat(residual, x), 1)

    x
    str(list(net = residual))
  })
})

test_that("layers are numbered by the graph alone, around names that are taken", {
  build <- function() tnr_input(2) |> tnr_dense(3, name = "dense_2") |> tnr_dense(3) |> tnr_dense(1)
  expect_identical(format(build()), format(build()))
  expect_identical(
    layer_table(engine_graph(list(build())))$name, c("input_1", "dense_2", "dense_2_1", "dense_3")
  )
})

test_that("a mistake is reported at the layer that made it", {
  image <- tnr_input(c(8, 8, 3)) |> tnr_conv(4, kernel = 5)
  expect_snapshot({
    show_error(tnr_conv(image, 4, kernel = 5), "shape")
    show_error(tnr_conv(image, 6, kernel = 1, groups = 3, name = "grouped"), "shape")
    show_error(tnr_conv(tnr_input(c(28, 28)), 4, kernel = c(3, 3)), "shape")
    show_error(tnr_pool(tnr_flatten(image), 2), "shape")
    show_error(tnr_pool(image, 2, padding = 2), "argument")
    show_error(tnr_dense(tnr_input(3)[, 1], 2), "shape")
    show_error(tnr_layer_norm(tnr_input(c(5, 1))), "shape")
    show_error(tnr_dense(iris, 3), "argument")
    show_error(tnr_conv(image, 2), "argument")
    show_error(tnr_dense(image, 2.5), "argument")
    show_error(tnr_dense(image, 2, activation = "rleu"), "argument")
    show_error(tnr_dense(image, 2, activation = function(z) 1), "argument")
    show_error(tnr_dense(image, 2, name = "a") |> tnr_dense(2, name = "a"), "argument")
    show_error(tnr_dropout(image, 1), "argument")
    show_error(tnr_input(c(4, NA)), "argument")
  })
})
