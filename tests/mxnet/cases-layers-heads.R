# Loss heads.

# With `out_grad`, MXNet 1.9.1 multiplies by its own output in place of the gradient from above.
softmax_trial <- function(shape, label, ...) {
  attrs <- list(
    grad_scale = maybe(runif(1, 0, 3)), ignore_label = maybe(one_of(0:1)), use_ignore = coin(),
    normalization = one_of(c("batch", "null", "valid")), smooth_alpha = maybe(0.2), ...
  )
  trial(normals(shape, 2), label, attrs = attrs, head = TRUE)
}

# A label of -1 has no class, and fractions are cut off.
classes <- function(shape, count) drawn_from(shape, c(-1, 0.7, seq_len(count) - 1))

case(c("SoftmaxOutput", "Softmax"), times = 12, function() {
  shape <- c(one_of(1:5), one_of(2:5))
  softmax_trial(shape, classes(shape[1], shape[2]))
})

case("SoftmaxOutput", times = 16, function() {
  shape <- any_shape(3:4, 2:4)
  last <- length(shape)
  softmax_trial(shape, classes(shape[-last], shape[last]), preserve_shape = coin())
})

case("SoftmaxOutput", times = 16, function() {
  shape <- any_shape(3:4, 2:4)
  labels <- one_of(list(shape[-2], replace(shape, 2, 1), c(shape[1], prod(shape[-(1:2)]))))
  softmax_trial(shape, classes(labels, shape[2]), multi_output = TRUE)
})

case("SoftmaxOutput", times = 8, function() {
  shape <- any_shape(2:4, 2:4)
  softmax_trial(shape, uniforms(shape), multi_output = coin(), preserve_shape = coin())
})

case(paste0(c("Linear", "Logistic", "MAE"), "RegressionOutput"), times = 8, function() {
  shape <- any_shape()
  labels <- one_of(list(shape, c(shape[1], prod(shape[-1])), c(shape[1], shape[-1][shape[-1] > 1])))
  trial(
    drawn_from(shape, c(0, 1, rnorm(5))), drawn_from(labels, c(0, 1, runif(2))),
    attrs = list(grad_scale = maybe(runif(1, 0, 3))), head = TRUE
  )
})

case(c("SoftmaxOutput", "LinearRegressionOutput"), times = 1, refused = TRUE, function() {
  trial(normals(3:4), filled(4, 0), head = TRUE)
})

case("SVMOutput", times = 8, function() {
  shape <- any_shape(2, 2:5)
  attrs <- list(margin = maybe(0.5), regularization_coefficient = maybe(0.3), use_linear = coin())
  trial(normals(shape), drawn_from(shape[1], seq_len(shape[2]) - 1), attrs = attrs, head = TRUE)
})

case("MakeLoss", times = 24, function() {
  attrs <- list(
    grad_scale = maybe(runif(1, 0, 3)), valid_thresh = maybe(one_of(c(0.5, 10))),
    normalization = one_of(c("batch", "null", "valid"))
  )
  trial(normals(any_shape()), attrs = attrs, head = TRUE)
})

case("make_loss", times = 2, function() trial(normals(any_shape()), head = TRUE))

case("softmax_cross_entropy", function() {
  shape <- any_shape(2)
  labels <- drawn_from(shape[1], seq_len(shape[2]) - 1)
  trial(normals(shape, one_of(c(1, 20))), labels, fixed = 2)
})
