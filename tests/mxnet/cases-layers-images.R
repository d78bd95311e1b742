# Convolution, pooling, and layers that change the size of images.

each <- function(axes, values) some_of(values, axes, replace = TRUE)

convolution_trial <- function(axes, transposed = FALSE, dilates = TRUE) {
  kernel <- each(axes, 1:3)
  stride <- each(axes, 1:3)
  dilate <- each(axes, if (dilates) 1:2 else 1)
  # MXNet's own transposed kernel misplaces taps on an axis that has both; its oneDNN one does not.
  if (transposed) dilate[stride > 1] <- 1
  span <- (kernel - 1) * dilate + 1
  pad <- each(axes, 0:2)
  space <- pmax(span - 2 * pad, 1) + each(axes, 0:4)
  groups <- one_of(c(1, 1, 2, 3))
  sizes <- each(2, 1:3)
  attrs <- list(num_filter = groups * sizes[1], num_group = groups, no_bias = maybe(coin()))
  weight <- c(groups * sizes[1], sizes[2], kernel)
  if (transposed) {
    weight[1:2] <- c(groups * sizes[2], sizes[1])
    whole <- (space - 1) * stride + span
    pad <- pmin(pad, (whole - 1) %/% 2)
    # MXNet's gradients are right only while the result gives the input's size back.
    attrs$adj <- maybe(tuple(each(axes, 0:2) %% stride))
    cut <- pmin(each(axes, 0:3), whole - 1)
    if (coin()) attrs$target_shape <- tuple(whole - cut + (cut %% 2) * (stride == 1))
  }
  window <- lapply(list(kernel = kernel, stride = stride, dilate = dilate, pad = pad), tuple)
  trial(
    normals(c(one_of(1:3), groups * sizes[2], space)), normals(weight),
    if (!c(attrs$no_bias, transposed)[1]) normals(attrs$num_filter),
    attrs = c(attrs, window)
  )
}

case("Convolution", times = 30, function() convolution_trial(one_of(1:3)))
case("Convolution_v1", function() convolution_trial(2, dilates = FALSE))
case("Deconvolution", times = 30, function() convolution_trial(one_of(1:2), transposed = TRUE))

case("Convolution", times = 1, refused = TRUE, function() {
  attrs <- list(kernel = c(3, 3), num_filter = 1, no_bias = TRUE)
  trial(normals(c(1, 1, 2, 5)), normals(c(1, 1, 3, 3)), attrs = attrs)
})

pooling_trial <- function(axes, types, draw = normals, ...) {
  kernel <- each(axes, 1:4)
  pad <- each(axes, 0:2) %% kernel
  space <- pmax(kernel - 2 * pad, 1) + each(axes, 0:4)
  attrs <- list(
    kernel = tuple(kernel), stride = maybe(tuple(each(axes, 1:3))), pad = tuple(pad),
    pool_type = one_of(types), global_pool = runif(1) < 0.15, pooling_convention = maybe("full"),
    ...
  )
  outer <- each(2, 1:3)
  shape <- if (is.null(attrs$layout)) c(outer, space) else c(outer[1], space, outer[2])
  trial(draw(shape), attrs = attrs)
}

case("Pooling", times = 50, function() {
  pooling_trial(one_of(1:3), c("avg", "max", "sum"), count_include_pad = maybe(coin()))
})
case("Pooling", times = 12, function() {
  pooling_trial(one_of(1:3), "max", function(shape) drawn_from(shape, 0:2))
})
case("Pooling", times = 12, function() {
  pooling_trial(one_of(1:3), "lp", p_value = one_of(1:3))
})
case("Pooling", function() {
  axes <- one_of(1:3)
  pooling_trial(axes, c("avg", "max"), layout = c("NWC", "NHWC", "NDHWC")[axes])
})
case("Pooling_v1", times = 16, function() pooling_trial(2, c("avg", "max", "sum")))

case("UpSampling", times = 10, function() {
  shape <- any_shape(4, 1:3)
  attrs <- list(
    scale = one_of(1:3), sample_type = "nearest", num_args = one_of(1:2),
    multi_input_mode = maybe("sum")
  )
  second <- if (attrs$num_args == 2) normals(shape * rep(c(1, one_of(c(1, attrs$scale))), each = 2))
  trial(normals(shape), second, attrs = attrs)
})

case("UpSampling", function() {
  shape <- any_shape(4)
  scale <- one_of(1:4)
  trial(
    normals(shape), normals(c(shape[2], 1, rep(2 * scale - scale %% 2, 2))),
    attrs = list(scale = scale, sample_type = "bilinear", num_filter = shape[2], num_args = 2)
  )
})

case("Crop", times = 10, function() {
  size <- each(2, 1:4)
  spare <- each(2, 0:3)
  outer <- each(2, 1:2)
  like <- maybe(normals(c(outer, size)))
  attrs <- list(
    num_args = 1 + !is.null(like), offset = maybe(each(2, 0:3) %% (spare + 1)),
    h_w = if (is.null(like)) size, center_crop = coin()
  )
  trial(normals(c(outer, size + spare)), like, attrs = attrs)
})

case(c("Pad", "pad"), times = 9, function() {
  shape <- any_shape(4:5, 2:4)
  mode <- one_of(c("constant", "edge", "reflect"))
  limit <- if (mode == "reflect") rep(shape[-(1:2)], each = 2) else 5
  widths <- c(0, 0, 0, 0, each(2 * length(shape) - 4, 0:4) %% limit)
  trial(normals(shape), attrs = list(mode = mode, pad_width = widths, constant_value = maybe(1.5)))
})
