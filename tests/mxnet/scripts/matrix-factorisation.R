library(mxnet)

# Ratings that come from three hidden tastes. Users and items are numbered from 0.
set.seed(1)
tastes <- matrix(rnorm(60 * 3), 60) %*% matrix(rnorm(3 * 50), 3)
ratings <- data.frame(user = c(row(tastes)) - 1, item = c(col(tastes)) - 1,
                      score = c(tastes) + rnorm(3000, sd = 0.2))[sample(3000), ]
train <- ratings[1:2500, ]
test <- ratings[2501:3000, ]

user <- mx.symbol.Embedding(data = mx.symbol.Variable("user"), input_dim = 60, output_dim = 6,
                            name = "users")
item <- mx.symbol.Embedding(data = mx.symbol.Variable("item"), input_dim = 50, output_dim = 6,
                            name = "items")
affinity <- mx.symbol.Flatten(mx.symbol.sum_axis(user * item, axis = 1))
net <- mx.symbol.LinearRegressionOutput(data = affinity, label = mx.symbol.Variable("score"))

RatingIter <- setRefClass("RatingIter",
  fields = c("users", "items"),
  contains = "Rcpp_MXArrayDataIter",
  methods = list(
    initialize = function(table, batch.size) {
      .self$users <- mx.io.arrayiter(table$user, table$score, batch.size = batch.size)
      .self$items <- mx.io.arrayiter(table$item, table$score, batch.size = batch.size)
      .self
    },
    value = function() {
      list(user = users$value()$data, item = items$value()$data, score = users$value()$label)
    },
    iter.next = function() users$iter.next() & items$iter.next(),
    reset = function() {
      users$reset()
      items$reset()
    },
    num.pad = function() users$num.pad(),
    finalize = function() {
      users$finalize()
      items$finalize()
    }
  )
)

mx.set.seed(0)
model <- mx.model.FeedForward.create(net, X = RatingIter$new(train, 100), ctx = mx.cpu(),
                                     num.round = 12, initializer = mx.init.uniform(0.1),
                                     optimizer = "adam", learning.rate = 0.02,
                                     eval.metric = mx.metric.rmse,
                                     input.names = c("user", "item"), output.names = "score")

# predict() feeds one input, so two need an executor.
exec <- mx.simple.bind(affinity, ctx = mx.cpu(), user = nrow(test), item = nrow(test))
mx.exec.update.arg.arrays(exec, model$arg.params, match.name = TRUE)
mx.exec.update.arg.arrays(exec, lapply(test[c("user", "item")], mx.nd.array), match.name = TRUE)
mx.exec.forward(exec, is.train = FALSE)
preds <- as.array(exec$outputs[[1]])
