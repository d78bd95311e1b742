# Compares the order of arguments, the automatic names and every inferred shape with MXNet's: on
# seeded random graphs that both build call by call, and on graphs from MXNet's own libraries.
library(tnr)
set.seed(as.integer(Sys.getenv("TNR_SEED", "1")))
one_of <- function(...) list(...)[[sample.int(...length(), 1)]]
pair <- function(values) sample(values, 2, replace = TRUE)

# Each gives an operator, its number of inputs, and its arguments as an R user writes them.
layers <- list(
  function() {
    list("Convolution", 1, list(
      kernel = pair(1:3), stride = pair(1:2), pad = pair(0:1), num.filter = one_of(2, 4),
      no.bias = one_of(TRUE, FALSE)
    ))
  },
  function() list("Deconvolution", 1, list(kernel = pair(1:3), num_filter = 4)),
  function() {
    list("Pooling", 1, list(
      kernel = pair(1:2), stride = pair(1:2), pooling_convention = one_of("valid", "full")
    ))
  },
  function() list("BatchNorm", 1, list()),
  function() list("LeakyReLU", 1, list(act_type = one_of("prelu", "elu"))),
  function() list("Dropout", 1, list(p = 0.25)),
  function() list(one_of("relu", "BlockGrad", "stop_gradient", "identity"), 1, list()),
  function() list(one_of("split", "SliceChannel"), 1, list(num_outputs = 2)),
  function() list(one_of("concat", "Concat"), 2, list()),
  function() list(one_of("elemwise_add", "broadcast_mul", "_Plus", "_Div", "add_n"), 2, list()),
  function() list("_MulScalar", 1, list(scalar = 2)),
  function() list("transpose", 1, list(axes = c(2, 3, 1, 0)))
)
heads <- list(
  function() list("FullyConnected", 1, list(num_hidden = 3, flatten = one_of(TRUE, FALSE))),
  function() list(one_of("Flatten", "flatten", "MakeLoss"), 1, list()),
  function() list(one_of("Reshape", "reshape"), 1, list(shape = c(-1, 0))),
  function() list("SoftmaxOutput", 1, list(multi_output = one_of(TRUE, FALSE))),
  function() list(one_of("LinearRegressionOutput", "MAERegressionOutput"), 1, list()),
  function() list("sum", 1, list(axis = one_of(1, c(2, 3)), keepdims = one_of(TRUE, FALSE)))
)

call_tnr <- function(op, inputs, args) {
  switch(op,
    `_Plus` = inputs[[1]] + inputs[[2]],
    `_Div` = inputs[[1]] / inputs[[2]],
    `_MulScalar` = args$scalar * inputs[[1]],
    concat = ,
    Concat = do.call(paste0("mx.symbol.", op), c(list(inputs, num.args = 2), args)),
    do.call(paste0("mx.symbol.", op), c(inputs, args))
  )
}

for_python <- function(args) {
  names(args) <- gsub(".", "_", names(args), fixed = TRUE)
  lapply(args, function(x) if (length(x) > 1) paste0("(", toString(rev(x)), ")") else x)
}

# Nothing keeps the shapes in step, so many graphs have a conflict, which both must report.
draw_graph <- function() {
  made <- list(mx.symbol.Variable("data"))
  steps <- list()
  depth <- sample(2:7, 1)
  for (draw in c(sample(layers, depth, replace = TRUE), sample(heads, 2))) {
    step <- draw()
    is_named <- runif(1) < 0.3 && !startsWith(step[[1]], "_")
    args <- c(step[[3]], if (is_named) list(name = paste0("layer", length(made))))
    nodes <- pmax(min(length(made), depth + 1) - rbinom(step[[2]], 2, 0.2), 1)
    entries <- lapply(nodes, function(i) c(i, sample.int(length(made[[i]]$outputs), 1)))
    inputs <- lapply(entries, function(entry) made[[entry[1]]][[entry[2]]])
    made <- c(made, call_tnr(step[[1]], inputs, args))
    steps <- c(steps, list(list(op = step[[1]], inputs = entries, args = for_python(args))))
  }
  ends <- length(made) - one_of(0:1, 1:0)
  shapes <- if (runif(1) < 0.95) list(data = c(sample(1:3, 1), 4, pair(12:15)))
  recipe <- list(steps = steps, heads = ends, shapes = shapes)
  list(symbol = mx.symbol.Group(made[ends]), recipe = recipe)
}

faults_of <- function(symbol, theirs, label) {
  dims <- lapply(theirs$given, function(shape) rev(unlist(shape)))
  shapes <- tryCatch(
    unname(lapply(internals(symbol)$infer.shape(dims)$out.shapes, rev)),
    tnr_error_shape = function(e) "conflict"
  )
  ours <- list(
    arguments = arguments(symbol), aux = symbol$auxiliary.states, outputs = outputs(symbol),
    internals = outputs(internals(symbol)), children = outputs(children(symbol[[1]])),
    shapes = shapes
  )
  # On purpose, RNN's states keep the names by which MXNet's R tutorials look them up.
  renamed <- sub("(rnn[0-9]*_state)_output$", "\\1", unlist(theirs$internals))
  theirs$internals <- sub("(rnn[0-9]*_state)cell_output$", "\\1_cell", renamed)
  words <- function(x) vapply(x, function(item) toString(unlist(item)), "", USE.NAMES = FALSE)
  unlist(lapply(names(ours), function(part) {
    both <- list(words(ours[[part]]), words(theirs[[part]]))
    both <- lapply(both, `length<-`, max(lengths(both)))
    at <- which(paste(both[[1]]) != paste(both[[2]]))[1]
    sprintf("%s: %s[%d] is %s for %s", label, part, at, both[[1]][at], both[[2]][at])[!is.na(at)]
  }))
}

graphs <- replicate(400, draw_graph(), simplify = FALSE)
files <- c(tempfile(), tempfile())
jsonlite::write_json(lapply(graphs, `[[`, "recipe"), files[1], auto_unbox = TRUE)
stopifnot(system2(Sys.getenv("TNR_PYTHON"), c("tests/mxnet/describe_symbols.py", files)) == 0)
answers <- jsonlite::read_json(files[2])
labels <- vapply(graphs, function(graph) toString(outputs(internals(graph$symbol))), "")
found <- c(
  Map(faults_of, lapply(graphs, `[[`, "symbol"), answers$built, labels),
  lapply(answers$own, function(own) faults_of(mx.symbol.load.json(own$json), own, own$label))
)
shapes <- lapply(c(answers$built, answers$own), `[[`, "shapes")
writeLines(as.character(unlist(found)))
cat(
  sum(lengths(found) == 0), "of", length(found), "graphs agree with MXNet,",
  "which finds a conflict in", sum(vapply(shapes, is.character, NA)), "and too little to go by in",
  paste0(sum(lengths(shapes) == 0), ".\n")
)
if (any(lengths(found) > 0)) quit(status = 1)
