test_that("the gradient of least squares is the textbook's", {
  x <- matrix(1:6 / 3, 2)
  w <- c(0.1, -0.2, 0.7)
  data <- tensor64(x)
  gradient <- tnr_grad(function(w) sum((data %*% w)^2))
  expect_holds(gradient(w), c(2 * crossprod(x) %*% w))
  expect_identical(tnr_dtype(gradient(tnr_tensor(w))), "float32")
})

test_that("gradients nest to any order, and keep their variables apart", {
  f <- function(x) x^5
  for (order in 1:6) {
    f <- tnr_grad(f)
    expect_holds(f(2), prod(5:(6 - order)) * 2^(5 - order))
  }
  expect_holds(tnr_grad(function(x) x * tnr_grad(function(y) x + y)(1))(3), 1)
  expect_holds(tnr_grad(function(x) tnr_grad(function(y) x * y^2)(x))(3), 12)
})

test_that("the gradient has the structure of the argument", {
  f <- function(p) sum(p$layer$w * p$layer$b) + p[[3]]^2
  p <- list(layer = list(w = diag(2), b = tensor64(3)), unused = 1:2, 4, none = list())
  expect_identical(
    rapply(tnr_grad(f)(p), as.array, how = "list"),
    list(layer = list(w = matrix(3, 2, 2), b = 2), unused = c(0, 0), 8, none = list())
  )
  model <- structure(list(w = tensor64(2)), class = "model")
  expect_s3_class(tnr_grad(function(model) model$w^2)(model), "model")
})

test_that("one tensor in two places counts as two variables", {
  x <- tensor64(3)
  expect_holds(tnr_grad(function(a) a * x)(x), 3)
  expect_identical(sapply(tnr_grad(function(p) p[[1]] * p[[2]]^2)(list(x, x)), as.array), c(9, 18))
})

test_that("the function keeps its arguments, and `wrt` picks among them", {
  f <- function(a, f, scale = 2 * a, ...) a * f^2 * scale + sum(a, ...)
  expect_identical(formals(tnr_grad(f)), formals(f))
  expect_holds(tnr_grad(f)(f = 3, 1), 37)
  expect_holds(tnr_grad(f, wrt = 2)(1, 3, 5), 30)
  expect_holds(tnr_grad(f, wrt = "extra")(tensor64(1), 3, extra = 4), 1)
  expect_identical(sapply(tnr_grad(f, c("f", "a"))(1, 3, 5), as.array), c(f = 30, a = 46))
  expect_holds(tnr_grad(sin)(1), cos(1))
  expect_holds(tnr_grad(prod)(c(2, 5)), c(5, 2))
})

test_that("the value can come too, and is then free to read", {
  both <- tnr_grad(function(x) sum(x^2), value = TRUE)(c(1, 2))
  expect_holds(both$gradient, c(2, 4))
  expect_identical(sprintf("%.1f", both$value), "5.0")
})

test_that("R numbers follow the float tensors among the arguments", {
  gradient <- tnr_grad(function(w, x) sum(w * x))
  expect_identical(tnr_dtype(gradient(1, tnr_tensor(2))), "float32")
  expect_identical(tnr_dtype(gradient(1, 2)), "float64")
})

test_that("optim() can use a gradient", {
  banana <- function(p) 100 * (p[2] - p[1]^2)^2 + (1 - p[1])^2
  best <- stats::optim(c(-1.2, 1), banana, tnr_grad(banana), method = "BFGS")
  expect_equal(best$par, c(1, 1), tolerance = 1e-4)
})

test_that("an error closes the gradient", {
  leaked <- NULL
  failing <- function(x) {
    leaked <<- x * 2
    stop("oops")
  }
  expect_error(tnr_grad(failing)(1), "oops")
  expect_false(engine_info(leaked)$tracked)
})

test_that("a chain of 100,000 operations does not overflow the stack", {
  chain <- function(x) {
    for (i in 1:100000) x <- x * 1.00001
    x
  }
  expect_holds(tnr_grad(chain)(1), 1.00001^100000, 1e-9)
})

test_that("misuse is explained", {
  expect_error_snapshot({
    tnr_grad("sum")
    tnr_grad(function(a, b) a, wrt = "c")
    tnr_grad(function(a, b) a, wrt = 3)
    tnr_grad(function(a, b) b)(b = 1)
    tnr_grad(function(x) x^2)(c(1, 2))
    tnr_grad(function(x) as.integer(x)^2)(1)
    tnr_grad(sum)(tnr_tensor(1:2))
    tnr_grad(function(p) p$w)(list(w = 1, name = "a"))
  })
})

test_that("assignment carries gradients and compiles, in interpreted and byte-compiled code", {
  f <- function(x) {
    x[1, ] <- x[2, ]^2
    x[[3]] <- 0
    x[x < -1] <- 1
    parts <- list(w = x)
    parts$w[c(2, 2)] <- x[4:5] * 3
    dim(x) <- rev(dim(x))
    sum(sin(x %*% parts$w))
  }
  withr::local_seed(1)
  for (columns in c(3, 40)) { # R copies long vectors in another way
    x <- normal_array(2, columns)
    for (g in c(f, compiler::cmpfun(f))) {
      expect_holds(tnr_grad(g)(x), finite_gradient(f, x), 1e-6)
      expect_holds(tnr_compile(g)(x), f(x))
    }
  }
})
