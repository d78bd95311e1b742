# Dense layers, activations and normalisations.

case("FullyConnected", times = 16, function() {
  shape <- any_shape()
  attrs <- list(num_hidden = one_of(1:5), no_bias = coin(), flatten = coin() || length(shape) == 1)
  width <- if (attrs$flatten) prod(shape[-1]) else shape[length(shape)]
  bias <- if (!attrs$no_bias) normals(attrs$num_hidden)
  trial(normals(shape), normals(c(attrs$num_hidden, width)), bias, attrs = attrs)
})

case("FullyConnected", times = 1, refused = TRUE, function() {
  trial(normals(2:3), normals(4:3), normals(1), attrs = list(num_hidden = 4))
})

case("Embedding", function() {
  size <- any_shape(2, 1:5)
  trial(
    uniforms(any_shape(1:3), -2, size[1] + 2), normals(size),
    attrs = list(input_dim = size[1], output_dim = size[2]), fixed = 1
  )
})

# Zero is where most activations have a kink.
with_zeros <- function(shape) drawn_from(shape, c(0, 0, -30, 30, rnorm(20, sd = 2)))

for (kind in c("relu", "sigmoid", "softrelu", "softsign", "tanh")) {
  local({
    attrs <- list(act_type = kind)
    case("Activation", times = 3, function() trial(with_zeros(any_shape(2:4)), attrs = attrs))
  })
}

case("LeakyReLU", times = 16, function() {
  attrs <- list(act_type = one_of(c("elu", "gelu", "leaky", "selu")), slope = maybe(runif(1)))
  trial(with_zeros(any_shape()), attrs = attrs)
})

case("LeakyReLU", times = 12, function() {
  shape <- any_shape(2:4)
  gamma <- one_of(c(shape[2], shape[2], 1))
  trial(with_zeros(shape), normals(gamma), attrs = list(act_type = "prelu"))
})

# MXNet 1.9.1 shows rrelu's slopes as a second output, and cannot run it in training.
case("LeakyReLU", function() {
  attrs <- list(act_type = "rrelu", lower_bound = maybe(0.05), upper_bound = maybe(0.5))
  trial(normals(any_shape()), attrs = attrs, is_train = FALSE, first_output = TRUE)
})

case(c("softmax", "log_softmax", "softmin"), times = 8, function() {
  shape <- any_shape()
  attrs <- list(axis = maybe(any_axis(shape)), temperature = maybe(runif(1, 0.5, 3)))
  trial(normals(shape, 3), attrs = attrs)
})

case("SoftmaxActivation", function() {
  mode <- maybe("channel")
  trial(normals(any_shape(if (is.null(mode)) 2 else 3:4)), attrs = list(mode = mode))
})

# With more than two axes, MXNet's two passes take different ones for an instance.
case("SoftmaxActivation", backward = FALSE, function() trial(normals(any_shape(3:4))))

case("Dropout", function() {
  is_train <- coin()
  trial(normals(any_shape()), attrs = list(p = if (is_train) 0 else runif(1)), is_train = is_train)
})

case("Dropout", tolerance = 0.03, summary = function(x) c(mean(x == 0), range(x)), function() {
  attrs <- list(p = maybe(runif(1, 0.1, 0.9)), mode = maybe("always"), axes = maybe(tuple(1)))
  is_train <- is.null(attrs$mode) || coin()
  trial(filled(c(100, 2, 100), 1), attrs = attrs, is_train = is_train, head = TRUE)
})

case(c("BlockGrad", "stop_gradient"), times = 2, function() trial(normals(any_shape())))

batch_norm_trial <- function(shape, axis = NULL, ...) {
  attrs <- list(
    eps = maybe(0.01), momentum = maybe(runif(1)), fix_gamma = maybe(FALSE),
    use_global_stats = maybe(coin()), axis = axis, ...
  )
  count <- shape[c(axis, 1)[1] %% length(shape) + 1]
  trial(
    normals(shape, 2), normals(count), normals(count), normals(count), uniforms(count, 0.5, 2),
    attrs = attrs, is_train = runif(1) < 0.7
  )
}

case("BatchNorm", times = 30, tolerance = 5e-4, function() {
  shape <- any_shape(2:5)
  batch_norm_trial(shape, maybe(any_axis(shape)))
})
case("BatchNorm_v1", tolerance = 5e-4, function() batch_norm_trial(any_shape(c(2, 4), 2:4)))
case("BatchNorm", backward = FALSE, function() {
  # MXNet moves its statistics in the backward pass, which is left out here.
  drawn <- batch_norm_trial(any_shape(2:4, 2:4), output_mean_var = TRUE)
  drawn$attrs[["momentum"]] <- "1"
  drawn
})

case("LayerNorm", times = 12, tolerance = 5e-4, function() {
  shape <- any_shape(1:4, 3:5)
  attrs <- list(axis = maybe(any_axis(shape)), eps = maybe(0.1), output_mean_var = coin())
  count <- shape[c(attrs$axis, -1)[1] %% length(shape) + 1]
  trial(normals(shape), normals(count), normals(count), attrs = attrs)
})

case("InstanceNorm", tolerance = 5e-4, function() {
  shape <- any_shape(3:5)
  trial(normals(shape), normals(shape[2]), normals(shape[2]), attrs = list(eps = maybe(0.1)))
})

case("L2Normalization", times = 12, function() {
  mode <- one_of(c("channel", "instance", "spatial"))
  shape <- any_shape(if (mode == "instance") 2:4 else 3:4, 2:4)
  trial(normals(shape), attrs = list(mode = mode, eps = maybe(0.1)))
})

case("LRN", times = 8, function() {
  attrs <- list(
    nsize = one_of(c(1, 3, 5, 9)), alpha = maybe(runif(1)), beta = maybe(runif(1)), knorm = maybe(1)
  )
  shape <- any_shape(4) + c(0, attrs$nsize - 1, 0, 0)
  trial(normals(shape, 3), attrs = attrs)
})
