library(mxnet)
data(Sonar, package = "mlbench")

# Rock or mine? Every fourth row is kept for the test.
y <- as.numeric(Sonar$Class) - 1
x <- scale(data.matrix(Sonar[, 1:60]))
held <- seq(4, nrow(x), by = 4)
train.x <- x[-held, ]
train.y <- y[-held]
test.x <- x[held, ]
test.y <- y[held]

mx.set.seed(0)
model <- mx.mlp(train.x, train.y, hidden_node = 12, out_node = 2, out_activation = "softmax",
                num.round = 25, array.batch.size = 15, learning.rate = 0.07, momentum = 0.9,
                eval.metric = mx.metric.accuracy)
graph.viz(model$symbol)

preds <- predict(model, test.x)
pred.label <- max.col(t(preds)) - 1
table(pred.label, test.y)
