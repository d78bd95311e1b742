# Operators that choose elements, and those that make arrays.

# Some are out of range, and some are not whole.
wild_indices <- function(shape) drawn_from(shape, c(-6:6, -0.5, 1.7))

case("take", times = 16, function() {
  shape <- any_shape(1:3)
  attrs <- list(axis = any_axis(shape), mode = maybe("wrap"))
  trial(normals(shape), wild_indices(any_shape(1:2)), attrs = attrs)
})
case("take", times = 2, function() {
  trial(normals(3:4), drawn_from(5, 0:2), attrs = list(mode = "raise"))
})
case("take", times = 1, refused = TRUE, function() {
  trial(normals(3:4), filled(1, 3), attrs = list(mode = "raise"))
})
case(c("pick", "choose_element_0index"), times = 10, function() {
  shape <- any_shape()
  axis <- any_axis(shape)
  at <- axis %% length(shape) + 1
  lanes <- if (length(shape) == 1 || coin()) replace(shape, at, 1) else shape[-at]
  attrs <- list(axis = axis, keepdims = coin(), mode = maybe("wrap"))
  trial(normals(shape), wild_indices(lanes), attrs = attrs)
})
case("batch_take", backward = FALSE, function() {
  shape <- any_shape(2)
  trial(normals(shape), wild_indices(shape[1]), types = c("float32", "int32"))
})
case("fill_element_0index", backward = FALSE, function() {
  shape <- any_shape(2)
  trial(normals(shape), normals(shape[1]), drawn_from(shape[1], seq_len(shape[2]) - 1))
})
case("gather_nd", times = 10, function() {
  shape <- any_shape(extents = 2:4)
  trial(normals(shape), drawn_from(c(one_of(seq_along(shape)), any_shape(1:2)), 0:1))
})
# MXNet's backward pass writes outside the array for an index that counts from the end.
case("gather_nd", function() trial(normals(2:4), drawn_from(2:3, -2:1)), 2, backward = FALSE)
case("gather_nd", function() trial(normals(2:3), filled(2:1, c(0, 3))), 1, 0, FALSE, refused = TRUE)
case("one_hot", function() {
  attrs <- list(depth = one_of(1:5), on_value = maybe(0.9), off_value = maybe(-1))
  trial(wild_indices(any_shape(1:3)), attrs = attrs)
})
case("where", times = 8, function() {
  shape <- any_shape()
  condition <- drawn_from(if (coin()) shape else shape[1], c(0, 0, -1, 0.5, NaN))
  trial(condition, normals(shape), normals(shape))
})

case(c("_zeros", "_ones"), function() trial(attrs = list(shape = tuple(any_shape()))), times = 2)
case("_full", function() trial(attrs = list(shape = tuple(any_shape()), value = 2.5)), times = 2)
case("_arange", function() {
  trial(attrs = list(start = 2, stop = maybe(7.5), step = maybe(0.75), `repeat` = one_of(1:2)))
})
case("_arange", function() trial(attrs = list(start = 2, stop = -3, step = -2)), times = 1)
case("_eye", function() trial(attrs = list(N = one_of(1:4), M = one_of(0:4), k = one_of(-1:1))))

# Random numbers agree in distribution. The tolerance is over four standard errors.
random <- function(op, ..., like = FALSE) {
  draw <- function() {
    trial(if (like) filled(c(200, 200), 0), attrs = list(..., shape = if (!like) c(200, 200)))
  }
  spread <- function(x) c(mean(x), sd(x), quantile(x, c(0.1, 0.5, 0.9)))
  case(op, draw, times = 1, tolerance = 0.04, backward = FALSE, summary = spread)
}
random(c("_random_uniform", "random_uniform"), low = -1, high = 3)
random("uniform")
random("_random_uniform_like", low = 1, high = 3, like = TRUE)
random(c("_random_normal", "random_normal"), loc = 4, scale = 2)
random("normal")
random("_random_normal_like", loc = -1, scale = 0.5, like = TRUE)
random(c("_random_exponential", "random_exponential"), lam = 2)
case(
  c("_shuffle", "shuffle"), function() trial(normals(any_shape())),
  times = 2, backward = FALSE, summary = sort
)
