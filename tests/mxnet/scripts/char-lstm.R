library(mxnet)

# Learn the next letter of a licence, in pieces of 16 letters, one a column.
text <- tolower(paste(readLines(file.path(R.home("share"), "licenses", "GPL-2")), collapse = " "))
chars <- strsplit(gsub("[^a-z]+", " ", text), "")[[1]]
alphabet <- sort(unique(chars))
vocab <- length(alphabet)
ids <- match(chars, alphabet) - 1
x <- matrix(ids[1:16000], nrow = 16)
y <- matrix(ids[2:16001], nrow = 16)

net <- rnn.graph(num_rnn_layer = 1, num_hidden = 64, input_size = vocab, num_embed = 16,
                 num_decode = vocab, dropout = 0, ignore_label = -1, cell_type = "lstm",
                 masking = FALSE, output_last_state = TRUE, loss_output = "softmax",
                 config = "one-to-one")
pieces <- function(columns, shuffle) {
  mx.io.bucket.iter(buckets = list("16" = list(data = x[, columns], label = y[, columns])),
                    batch.size = 25, data.mask.element = 0, shuffle = shuffle)
}
logger <- mx.metric.logger$new()
mx.set.seed(0)
model <- mx.model.buckets(symbol = net, train.data = pieces(1:900, TRUE),
                          eval.data = pieces(901:1000, FALSE), num.round = 5, ctx = mx.cpu(),
                          metric = mx.metric.Perplexity, initializer = mx.init.Xavier(),
                          optimizer = mx.opt.create("adam", learning.rate = 0.01,
                                                    clip_gradient = 5, rescale.grad = 1 / 25),
                          epoch.end.callback = mx.callback.log.train.metric(1, logger))

# Write new text, carrying the state from one letter to the next.
layers <- model$symbol$get.internals()
pick <- function(name) layers$get.output(which(layers$outputs %in% name))
sampler <- mx.symbol.Group(pick("loss_output"), pick("RNN_state"), pick("RNN_state_cell"))
set.seed(1)
written <- match("t", alphabet)
state <- NULL
for (i in 1:200) {
  last <- matrix(written[i] - 1)
  step <- mx.infer.rnn.one(mx.io.arrayiter(last, last, batch.size = 1), symbol = sampler,
                           arg.params = model$arg.params, aux.params = model$aux.params,
                           input.params = state, ctx = mx.cpu())
  state <- list(rnn.state = step[[2]], rnn.state.cell = step[[3]])
  written[i + 1] <- sample(vocab, 1, prob = as.numeric(as.array(step[[1]]))^2)
}
cat(alphabet[written], "\n", sep = "")
