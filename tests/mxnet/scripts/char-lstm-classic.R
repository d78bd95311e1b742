library(mxnet)

# The character model again, with the functions of MXNet before 1.0.
text <- tolower(paste(readLines(file.path(R.home("share"), "licenses", "GPL-2")), collapse = " "))
chars <- strsplit(gsub("[^a-z]+", " ", text), "")[[1]]
alphabet <- sort(unique(chars))
vocab <- length(alphabet)
ids <- match(chars, alphabet) - 1
x <- matrix(ids[1:16000], nrow = 16)
y <- matrix(ids[2:16001], nrow = 16)

mx.set.seed(0)
model <- mx.lstm(list(data = x[, 1:900], label = y[, 1:900]),
                 list(data = x[, 901:1000], label = y[, 901:1000]),
                 ctx = mx.cpu(), num.round = 5, update.period = 1, num.lstm.layer = 1,
                 seq.len = 16, num.hidden = 48, num.embed = 16, num.label = vocab,
                 batch.size = 25, input.size = vocab, initializer = mx.init.uniform(0.1),
                 learning.rate = 0.2, momentum = 0.9, wd = 0.00001, clip_gradient = 1)

sampler <- mx.lstm.inference(num.lstm.layer = 1, input.size = vocab, num.hidden = 48,
                             num.embed = 16, num.label = vocab, arg.params = model$arg.params,
                             ctx = mx.cpu())
set.seed(1)
written <- match("t", alphabet)
for (i in 1:200) {
  step <- mx.lstm.forward(sampler, written[i] - 1, FALSE)
  sampler <- step$model
  written[i + 1] <- sample(vocab, 1, prob = as.numeric(as.array(step$prob))^2)
}
cat(alphabet[written], "\n", sep = "")
