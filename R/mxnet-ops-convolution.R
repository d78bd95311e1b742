# Convolutions over (n, channels, space..).

mx_convolution_ops <- function() {
  sliding <- list(
    kernel = mx_tuple(), stride = mx_tuple(NULL), dilate = mx_tuple(NULL), pad = mx_tuple(NULL)
  )
  filters <- function(no_bias) {
    list(
      num_filter = mx_int(), num_group = mx_int(1L), workspace = mx_ignored(),
      no_bias = mx_flag(no_bias), cudnn_tune = mx_ignored(), cudnn_off = mx_ignored(),
      layout = mx_choice(c("NCW", "NCHW", "NCDHW"), NULL)
    )
  }
  list(
    Convolution = mx_layer(
      mx_convolution, mx_convolution_shapes, c(sliding, filters(FALSE)),
      inputs = mx_weight_and_bias, aliases = "Convolution_v1", check = mx_check_convolution
    ),
    Deconvolution = mx_layer(
      mx_deconvolution, mx_deconvolution_shapes,
      c(sliding, list(adj = mx_tuple(NULL), target_shape = mx_tuple(NULL)), filters(TRUE)),
      inputs = mx_weight_and_bias, check = mx_check_convolution
    )
  )
}

mx_check_window <- function(attrs) {
  axes <- length(attrs$kernel)
  least <- c(kernel = 1, stride = 1, dilate = 1, pad = 0, adj = 0, target_shape = 0)
  misfits <- names(least)[!lengths(attrs[names(least)]) %in% c(0, axes)]
  # Old files spell an unset target as two zeros.
  if (isTRUE(all(attrs$target_shape == 0))) misfits <- setdiff(misfits, "target_shape")
  c(
    if (!axes %in% 1:3) paste("a kernel of", axes, "numbers"),
    if (length(misfits) > 0) paste0("a `", misfits, "` of another length than `kernel`"),
    unlist(Map(unless_from, list(attrs), names(least), least))
  )
}

mx_check_convolution <- function(attrs) {
  c(mx_check_window(attrs), unless_from(attrs, "num_filter", 1), unless_from(attrs, "num_group", 1))
}

mx_window <- function(attrs) {
  new_window(attrs$kernel, attrs$stride, attrs[["dilate"]], attrs$pad, attrs$pad)
}

mx_check_window_fits <- function(window, space) {
  if (any(window_room(window, space) < 0)) {
    stop_tnr(
      "shape", "A kernel that spans ", describe_shape(rev(window_span(window))),
      " does not fit in an input of ", describe_shape(rev(space)), "."
    )
  }
}

mx_check_filter_groups <- function(shape, attrs) {
  mx_check_data_rank(shape, length(attrs$kernel) + 2, length(attrs$kernel) + 2)
  if (any(c(shape[2], attrs$num_filter) %% attrs$num_group != 0)) {
    stop_tnr(
      "shape", "Its `num_group` of ", attrs$num_group, " must divide both its ", shape[2],
      " channels and its ", attrs$num_filter, " filters."
    )
  }
}

mx_convolution_shapes <- function(shape, attrs) {
  mx_check_filter_groups(shape, attrs)
  weight <- c(attrs$num_filter, shape[2] / attrs$num_group, attrs$kernel)
  mx_with_bias(weight, attrs$num_filter, attrs)
}

mx_deconvolution_shapes <- function(shape, attrs) {
  mx_check_filter_groups(shape, attrs)
  weight <- c(shape[2], attrs$num_filter / attrs$num_group, attrs$kernel)
  mx_with_bias(weight, attrs$num_filter, attrs)
}

mx_convolution <- function(x, attrs, node) {
  window <- mx_window(attrs)
  mx_check_window_fits(window, space_of(x[[1]]))
  convolve_windows(x[[1]], x[[2]], if (!attrs$no_bias) x[[3]], window, attrs$num_group)
}

mx_deconvolution <- function(x, attrs, node) {
  window <- mx_window(attrs)
  if (any(attrs$target_shape != 0)) {
    whole <- transposed_space(window, space_of(x[[1]]))
    if (any(attrs$target_shape > whole)) {
      stop_tnr("shape", "Its `target_shape` can be at most ", describe_shape(rev(whole)), ".")
    }
    window <- share_padding(window, whole - attrs$target_shape, odd_after = FALSE)
  } else if (length(attrs$adj) > 0) {
    window <- with_overhang(window, -attrs$adj)
  }
  convolve_transposed(x[[1]], x[[2]], if (!attrs$no_bias) x[[3]], window, attrs$num_group)
}
