# Checks a compiled `f` against `f` on plain numbers, before and after each of the changes.
expect_follows <- function(f, ..., arguments = list(), is_replayed = TRUE) {
  caller <- parent.frame()
  fast <- tnr_compile(f)
  for (change in c(list(NULL), as.list(substitute(list(...)))[-1])) {
    eval(change, caller)
    for (x in list(c(1, 2), c(3, -1))) {
      expected <- as.vector(do.call(f, c(list(x), arguments)))
      expect_equal(as.vector(do.call(fast, c(list(x), arguments))), expected, tolerance = 1e-6)
    }
  }
  expect_identical(has_program(fast), is_replayed)
}

plans_of <- function(fast) get("cache", environment(environment(environment(fast)$.run)$run))$plans

has_program <- function(fast) !is.null(plans_of(fast)[[1]]$program)

test_that("a compiled function follows variables, defaults and lists", {
  k <- 2
  cfg <- list(a = list(b = 1))
  expect_follows(function(x) x * k, k <- 3, k[1] <- 4, k <- c(1, 5), k <- 2L)
  expect_follows(function(x, by = k + 1) x * by, k <- 7)
  expect_follows(function(x) x * cfg$a$b, cfg$a$b <- 5)
  expect_follows(function(x) with(cfg$a, x * b), cfg$a$b <- 6)
  expect_follows(function(x) x * pi, pi <- 3)
  expect_follows(function(x) x + 1 / k, k <- 0, k <- -0)
  expect_follows(function(x) {
    if (k > 100) k <- 1
    k <- k + 1
    x * k
  }, k <- 9)
  expect_follows(eval(bquote(function(x) .(function(v) v * k)(x))), k <- 11)
})

test_that("a compiled function follows the functions that it calls", {
  k <- 2
  inner <- function(x, n = 2) if (n == 0) x * k else inner(x, n - 1)
  outer <- function(x) inner(x) + 1
  expect_follows(function(x) outer(x), k <- 3, inner <- function(x) x - k, k <- 4, outer <- exp)
  expect_follows(function(x) tanh(x), tanh <- function(x) x * k, k <- 5)
  expect_follows(function(x) do.call("inner", list(x)), k <- 6, inner <- function(x) x / k)
  expect_follows(function(x, g) g(x), k <- 7, arguments = list(function(v) v * k))
  expect_follows(function(x, g) g$a[[1]](x), k <- 8, arguments = list(list(a = list(inner))))
  expect_follows((function(...) function(x) (..1)(x))(inner), k <- 9)
  each <- Vectorize(function(i) i * k)
  expect_follows(function(x) x * each(1:2), k <- 10)
  compiled <- tnr_compile(inner)
  expect_follows(function(x) compiled(x), k <- 11)
})

test_that("a compiled function follows S3 methods", {
  k <- 2
  forward <- function(layer, x) UseMethod("forward")
  forward.default <- function(layer, x) x * k # nolint: object_name.
  layer <- structure(list(), class = "wide")
  expect_follows(
    function(x) forward(layer, x), k <- 3, assign("forward.wide", function(layer, x) x - k), k <- 4
  )
  predict.wide <- function(object, x) x * k # nolint: object_name.
  expect_follows(function(x) predict(layer, x), k <- 5)
  registerS3method("weights", "wide", function(object, ...) k, asNamespace("stats"))
  expect_follows(function(x) x * weights(layer), k <- 6)
})

test_that("a compiled function follows environments and objects", {
  e <- list2env(list(a = 1, inner = list2env(list(b = 2), parent = emptyenv())))
  e$self <- e
  expect_follows(function(x) x * e$a * e$inner$b, e$a <- 2, e$inner$b <- 3)
  expect_follows(function(x, e) x * sum(e$a, e$new), e$a <- 3, e$new <- 1, arguments = list(e))
  expect_follows(function(x, l) x * l[[1]]$a, e$a <- 4, arguments = list(list(e)))
  child <- new.env(parent = e)
  expect_follows(function(x) x * with(child, a), e$a <- 5)
  skip_if_not_installed("R6")
  layer <- R6::R6Class(
    public = list(a = 1, run = \(x) x * self$a + private$b, set = \(b) private$b <- b),
    private = list(b = 0)
  )$new()
  expect_follows(function(x) layer$run(x), layer$a <- 2, layer$set(5))
  expect_follows(layer$run, layer$a <- 3, layer$set(6))
})

test_that("a compiled function follows captured tensors and gradients", {
  w <- tnr_tensor(c(1, 2))
  p <- list(w = w)
  expect_follows(function(x) x * w + p$w, w <- w + 1, w[1] <- 9, p$w <- w * 2)
  typed <- tnr_compile(function() w * 1)
  typed()
  w <- tnr_tensor(w, "float64")
  expect_identical(tnr_dtype(typed()), "float64")
  k <- 2
  gradient <- tnr_compile(tnr_grad(function(x) sum(k * x^2)))
  for (k in c(2, 2, 5, 5)) expect_holds(gradient(c(1, 3)), 2 * k * c(1, 3))
  expect_true(has_program(gradient))
  scaled <- tnr_compile(function(x) sum(x * w))
  scaled(c(3, 4))
  expect_holds(tnr_grad(function(v) {
    w <<- v
    scaled(c(3, 4))
  })(as.vector(w)), c(3, 4))
})

test_that("a function whose reads cannot be watched simply runs", {
  k <- 2
  makeActiveBinding("active", function() k, environment())
  fetch <- base::get
  withr::local_options(tnr.trial = 1)
  withr::local_envvar(TNR_TRIAL = "1")
  for (f in c(
    function(x) x * get("k"), function(x) x * fetch("k"), function(x) x * eval(as.name("k")),
    function(x) x * active, function(x) x * getOption("tnr.trial"),
    function(x) x * as.numeric(base::Sys.getenv("TNR_TRIAL"))
  )) {
    expect_follows(
      f, k <- k + 1, options(tnr.trial = k), Sys.setenv(TNR_TRIAL = k), is_replayed = FALSE
    )
  }
  lazy <- function(unused = stop("never needed")) function(x) if (k < 0) unused else x
  expect_follows(lazy(), is_replayed = FALSE)
})

test_that("a function that changes what it reads does so once in each call", {
  n <- 0
  total <- 0
  e <- list2env(list(total = 0))
  counted <- tnr_compile(function(x) {
    n <<- n + 1
    x * n
  })
  summed <- tnr_compile(function(x) total <<- total + x)
  add <- tnr_compile(function(x, e) e$total <- e$total + x)
  for (i in 1:5) {
    expect_holds(counted(2), 2 * i)
    expect_holds(summed(2), 2 * i)
    expect_holds(add(2, e), 2 * i)
  }
  expect_equal(c(n, as.numeric(total), as.numeric(e$total)), c(5, 10, 10))
  maker <- tnr_compile(function(x) function() x * 2)
  for (x in c(1, 2)) expect_holds(maker(x)(), x * 2)
})

test_that("a value that changes at every call is not traced each time, nor kept", {
  traces <- 0
  fast <- tnr_compile(function(x) {
    if (!has_data(x)) {
      traces <<- traces + 1
      NULL
    }
    x * k
  })
  for (k in as.double(1:20)) expect_holds(fast(2), 2 * k)
  expect_identical(traces, most_retraces)
  for (i in 1:3) fast(2)
  expect_true(has_program(fast))
  for (k in 1:10) fast(numeric(k))
  expect_length(plans_of(fast), 1)
})

test_that("compiled equals eager after captured values change", {
  set.seed(15)
  pick <- function(x) x[[sample(length(x), 1)]]
  reads <- expression(a, cfg$b, e$c, e[["more"]]$d, by, get("a"), value())
  random_code <- function(depth, calls) {
    if (depth == 0) {
      return(call(pick(c("+", "*")), quote(x), pick(reads[-6])))
    }
    inner <- random_code(depth - 1, calls)
    switch(sample(4, 1),
      call(pick(c("sin", "tanh", calls)), inner),
      call(pick(c("+", "-", "*")), inner, random_code(depth - 1, calls)),
      call("if", call(">", pick(reads), 0), inner, random_code(0, calls)),
      call("{", call("<-", quote(x), inner), random_code(0, calls))
    )
  }
  for (trial in 1:25) {
    world <- list2env(list(a = 1, cfg = list(b = 2), e = list2env(list(c = 3, more = list(d = 4)))))
    define <- function(depth, calls = NULL) {
      eval(call("function", as.pairlist(alist(x = , by = -a)), random_code(depth, calls)), world)
    }
    world$value <- eval(quote(function() cfg$b - e$c), world)
    world$g <- define(1)
    world$h <- define(1, "g")
    f <- define(3, c("g", "h", "h"))
    fast <- tnr_compile(f)
    for (step in 1:8) {
      switch(sample(8, 1),
        world$a <- rnorm(1), world$cfg$b <- rnorm(1), world$e$c <- rnorm(1),
        world$e$more$d <- rnorm(1), world$g <- define(1), world$h <- define(1, "g")
      )
      x <- rnorm(3)
      expect_equal(as.vector(fast(x)), f(x), tolerance = 1e-9)
    }
  }
})

test_that("an MXNet optimizer's step is replayed whatever its scheduler does", {
  scheduler <- function(state) assign("lr", 1 / state$num_update, state)
  optimizer <- mx.opt.create("sgd", lr_scheduler = scheduler)
  ones <- list(mx.nd.ones(2))
  update <- mx_update_rule(optimizer, ones, NULL)
  for (i in 1:5) update(1, ones, ones)
  expect_true(has_program(environment(update)$step))
})
