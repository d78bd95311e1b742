# One step of a cell in base R, with a column a sequence.
cell_in_r <- function(cell, w, layer, x, state) {
  dense <- function(x, part) {
    name <- paste0("l", layer, ".", part)
    crossprod(w[[paste0(name, ".weight")]], x) + c(w[[paste0(name, ".bias")]])
  }
  block <- function(x, i) x[(i - 1) * nrow(state$h) + seq_len(nrow(state$h)), , drop = FALSE]
  if (cell == "gru") {
    gates <- plogis(dense(x, "gates.i2h") + dense(state$h, "gates.h2h"))
    proposal <- tanh(dense(x, "trans.i2h") + dense(state$h * block(gates, 2), "trans.h2h"))
    return(list(h = (1 - block(gates, 1)) * state$h + block(gates, 1) * proposal))
  }
  sums <- dense(x, "i2h") + dense(state$h, "h2h")
  if (cell == "rnn") {
    return(list(h = tanh(sums)))
  }
  memory <- plogis(block(sums, 3)) * state$c + plogis(block(sums, 1)) * tanh(block(sums, 2))
  list(h = plogis(block(sums, 4)) * tanh(memory), c = memory)
}

# The probabilities (class, step, sequence) of a network with two layers of 3 units.
probabilities_in_r <- function(cell, params, codes) {
  w <- lapply(params, as.array)
  states <- rep(list(list(h = matrix(0, 3, ncol(codes)), c = 0)), 2)
  result <- array(0, c(length(w$cls.bias), dim(codes)))
  for (time in seq_len(nrow(codes))) {
    x <- w$embed.weight[, codes[time, ] + 1]
    for (i in 1:2) x <- (states[[i]] <- cell_in_r(cell, w, i, x, states[[i]]))$h
    result[, time, ] <- proportions(exp(crossprod(w$cls.weight, x) + c(w$cls.bias)), 2)
  }
  result
}

codes <- matrix(c(0, 1, 2, 3, 3, 1, 2, 0, 0, 1, 3, 2), 3)
everything_random <- function(name, shape, ctx, allow.unknown) {
  if (grepl("(weight|bias)$", name)) mx.runif(shape, -1, 1, ctx)
}

train_classic <- function(train, data = list(data = codes, label = (codes + 1) %% 4), ...) {
  mx.set.seed(1)
  train(data, ...,
    seq.len = 3, num.hidden = 3, num.embed = 2, num.label = 4, input.size = 4,
    initializer = everything_random
  )
}

test_that("the older models report the loss, and take the steps, that base R works out", {
  for (cell in c("lstm", "gru", "rnn")) {
    part <- function(suffix) get(paste0("mx.", cell, suffix))
    data <- list(data = codes, label = (codes + 1) %% 4)
    lines <- capture.output(
      model <- train_classic(part(""), data, data, 2, batch.size = 4, num.round = 1)
    )
    wanted <- probabilities_in_r(cell, model$arg.params, codes)
    loss <- -mean(log(wanted[cbind(c(data$label) + 1, c(row(codes)), c(col(codes)))]))
    expect_match(lines[1], "^Iter \\[1\\] Train: Time: .* sec, NLL=.*, Perp=")
    expect_equal(as.numeric(sub(".*Val: NLL=(.*),.*", "\\1", lines[2])), loss, tolerance = 1e-5)
    stepper <- part(".inference")(2, 4, 3, 2, 4, batch.size = 4, arg.params = model$arg.params)
    for (time in c(1:3, 1)) {
      step <- part(".forward")(stepper, codes[time, ], new.seq = time == 1)
      expect_equal(as.array(step$prob), wanted[, time, ], tolerance = 1e-5, info = cell)
    }
  }
})

test_that("update.period sums batches into one update", {
  train <- function(...) {
    model <- train_classic(mx.rnn,
      num.rnn.layer = 1, num.round = 3, momentum = 0.5, learning.rate = 0.1, rescale.grad = 1,
      lr_scheduler = mx.lr_scheduler.FactorScheduler(1, 0.5, verbose = FALSE), verbose = FALSE, ...
    )
    lapply(model$arg.params, as.array)
  }
  expect_equal(train(batch.size = 2, update.period = 2), train(batch.size = 4), tolerance = 1e-5)
})

test_that("the older models name what is wrong", {
  train <- function(...) train_classic(mx.rnn, ..., batch.size = 4, num.round = 1, verbose = FALSE)
  expect_error(train(), "`num.rnn.layer` is needed", class = "tnr_error_argument")
  expect_error(train(codes, num.rnn.layer = 1), "train.data", class = "tnr_error_argument")
  turned <- list(data = t(codes), label = t(codes))
  expect_error(train(turned, num.rnn.layer = 1), "`seq.len` is 3", class = "tnr_error_shape")
  params <- train(num.rnn.layer = 1, batch.norm = TRUE, dropout = 0.1)$arg.params
  expect_error(mx.rnn.inference(2, 4, 3, 2, 4, arg.params = params), "lacks `l2.i2h.weight`")
  expect_error(mx.rnn.inference(1, 4, 5, 2, 4, arg.params = params), class = "tnr_error_shape")
  expect_warning(stepper <- mx.rnn.inference(1, 4, 3, 2, 4, 1, params, batch.norm = TRUE), "lacks")
  expect_equal(sum(as.array(mx.rnn.forward(stepper, 1)$prob)), 1, tolerance = 1e-6)
  expect_error(mx.rnn.forward(stepper, 1:2), "1 code", class = "tnr_error_argument")
})

network <- function(make, ..., num_rnn_layer = 2, num_hidden = 3) {
  make(...,
    num_rnn_layer = num_rnn_layer, num_hidden = num_hidden, input_size = 4, num_embed = 2,
    num_decode = 4, loss_output = "softmax"
  )
}

test_that("an unrolled graph computes what base R does, and inference drops all the padding", {
  batches <- mx.io.bucket.iter(list("3" = list(data = codes, label = codes)), batch.size = 3)
  for (cell in c("lstm", "gru")) {
    unrolled <- function(...) {
      network(rnn.graph.unroll, config = "one-to-one", cell_type = cell, ...)
    }
    # A graph without first states leaves out their biases in its first step.
    no_h2h_bias <- function(name, shape, ...) {
      if (endsWith(name, "h2h.bias")) mx.nd.zeros(shape) else everything_random(name, shape, ...)
    }
    model <- mx.model.buckets(
      unrolled(seq_len = 3), batches,
      initializer = no_h2h_bias, learning.rate = 0, verbose = FALSE
    )
    wanted <- probabilities_in_r(cell, model$arg.params, codes)
    expect_equal(mx.infer.rnn(batches, model), matrix(wanted, 4), tolerance = 1e-5)
    symbol <- unrolled(seq_len = 1, output_last_state = TRUE)
    step <- NULL
    for (time in 1:2) {
      data <- mx.nd.array(codes[time, , drop = FALSE])
      step <- mx.infer.rnn.one.unroll(data, symbol, 3, model$arg.params, init_states = step[-1])
    }
    expect_equal(as.array(step[[1]]), wanted[, 2, ], tolerance = 1e-5)
  }
})

test_that("buckets of several lengths train one set of weights", {
  withr::local_seed(1)
  mx.set.seed(1)
  # The class is the last code before the padding.
  buckets <- lapply(c("3" = 3, "5" = 5), function(steps) {
    data <- matrix(sample(3, steps * 30, replace = TRUE), steps)
    data[steps, 1:15] <- 0
    list(data = data, label = apply(data, 2, function(x) x[sum(x > 0)]))
  })
  batches <- mx.io.bucket.iter(buckets, batch.size = 16)
  make <- function(...) {
    network(..., config = "seq-to-one", masking = TRUE, num_rnn_layer = 1, num_hidden = 8)
  }
  symbols <- list(
    make(rnn.graph, cell_type = "lstm", bidirectional = TRUE),
    lapply(c("3" = 3, "5" = 5), function(n) make(rnn.graph.unroll, seq_len = n, cell_type = "gru"))
  )
  for (symbol in symbols) {
    model <- mx.model.buckets(symbol, batches, batches, mx.metric.accuracy,
      num.round = 20, initializer = mx.init.uniform(0.3), verbose = FALSE,
      optimizer = mx.opt.create("adam", learning.rate = 0.02)
    )
    model$symbol <- symbol
    classes <- max.col(t(mx.infer.rnn(batches, model))) - 1
    expect_equal(classes, c(buckets[[1]]$label, buckets[[2]]$label))
  }
})

test_that("a fused network goes on from its last states, and keeps fixed weights", {
  over <- function(rows) {
    part <- codes[rows, , drop = FALSE]
    mx.io.bucket.iter(list(all = list(data = part, label = part)), batch.size = 4)
  }
  symbol <- network(rnn.graph, config = "one-to-one", cell_type = "lstm", output_last_state = TRUE)
  embedding <- matrix(1:8 / 4, 2)
  model <- mx.model.buckets(symbol, over(1:3),
    arg.params = list(embed.weight = mx.nd.array(embedding)), fixed.params = "embed.weight",
    initializer = everything_random, metric = mx.metric.Perplexity, verbose = FALSE
  )
  expect_named(model$arg.params, c("embed.weight", "rnn.params.weight", "cls.weight", "cls.bias"))
  expect_equal(as.array(model$arg.params$embed.weight), embedding)
  inner <- symbol$get.internals()
  wanted <- match(c("loss_output", "RNN_state", "RNN_state_cell"), inner$outputs)
  both <- mx.symbol.Group(lapply(wanted, inner$get.output))
  first <- mx.infer.rnn.one(over(1:2), both, model$arg.params, model$aux.params)
  states <- list(rnn.state = first[[2]], rnn.state.cell = first[[3]])
  last <- mx.infer.rnn.one(over(3), both, model$arg.params, model$aux.params, states)
  expect_equal(as.array(last[[1]]), mx.infer.rnn(over(1:3), model)[, 1:4 * 3], tolerance = 1e-5)
  expect_error(mx.infer.rnn.one(over(3), both, model$arg.params[-1]), "lacks `embed.weight`")
  expect_error(mx.model.buckets(symbol, codes), "train.data", class = "tnr_error_argument")
  expect_error(network(rnn.graph, cell_type = "lstm"), "config", class = "tnr_error_argument")
})

test_that("a series without an embedding trains with a linear head", {
  withr::local_seed(1)
  mx.set.seed(1)
  series <- matrix(runif(4 * 16), 4)
  batches <- mx.io.arrayiter(array(series, c(1, 4, 16)), series, batch.size = 16)
  symbol <- rnn.graph(1,
    num_hidden = 6, num_decode = 1, loss_output = "linear", config = "one-to-one", cell_type = "gru"
  )
  model <- mx.model.buckets(symbol, batches,
    num.round = 80, optimizer = "adam", learning.rate = 0.01, metric = mx.metric.mse,
    initializer = mx.init.uniform(0.3), verbose = FALSE
  )
  expect_lt(mean((c(mx.infer.rnn(batches, model)) - series)^2), var(c(series)) / 10)
})
