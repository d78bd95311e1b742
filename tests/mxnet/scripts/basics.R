library(mxnet)

# Arrays: arithmetic with arrays and numbers, operators, and a file.
m <- matrix(1:6, 2, 3)
a <- mx.nd.array(m)
b <- mx.nd.ones(c(2, 3), mx.cpu(1)) * 4
mixed <- 10 - (a + mx.nd.copyto(b, mx.cpu())) / 2
print(mixed)
product <- mx.nd.dot(mx.nd.transpose(a), a)
last.two <- mx.nd.slice(a, 1, 3)
mx.nd.save(list(first = a, second = mixed), "arrays.ndarray")
restored <- mx.nd.load("arrays.ndarray")

mx.set.seed(7)
draw <- as.array(mx.rnorm(c(50, 40), mean = 3, sd = 2))
mx.set.seed(7)
same.draw <- as.array(mx.rnorm(c(50, 40), mean = 3, sd = 2))

# Symbols: compose, look inside, and ask for shapes.
net <- mx.symbol.Variable("data")
net <- mx.symbol.FullyConnected(data = net, name = "fc1", num_hidden = 16)
net <- mx.symbol.Activation(data = net, name = "act1", act_type = "tanh")
net <- mx.symbol.FullyConnected(data = net, name = "fc2", num_hidden = 3)
net <- mx.symbol.SoftmaxOutput(data = net, name = "out")
print(arguments(net))
shapes <- mx.symbol.infer.shape(net, data = c(4, 150))
picture <- graph.viz(net, shape = c(4, 150))

# Executors: a training loop written by hand.
exec <- mx.simple.bind(net, ctx = mx.cpu(), grad.req = "write", data = c(4, 150))
start <- mx.init.create(mx.init.Xavier(), shapes$arg.shapes, mx.cpu())
mx.exec.update.arg.arrays(exec, start, match.name = TRUE)
species <- as.integer(iris$Species) - 1
inputs <- list(data = mx.nd.array(t(scale(iris[, 1:4]))), out_label = mx.nd.array(species))
mx.exec.update.arg.arrays(exec, inputs, match.name = TRUE)
sgd <- mx.opt.create("sgd", learning.rate = 0.2, momentum = 0.9, rescale.grad = 1 / 150)
updater <- mx.opt.get.updater(sgd, exec$ref.arg.arrays, ctx = mx.cpu())
for (i in 1:60) {
  mx.exec.forward(exec, is.train = TRUE)
  mx.exec.backward(exec)
  mx.exec.update.arg.arrays(exec, updater(exec$ref.arg.arrays, exec$ref.grad.arrays),
                            skip.null = TRUE)
}
mx.exec.forward(exec, is.train = FALSE)
pred.label <- max.col(t(as.array(exec$ref.outputs$out_output))) - 1
