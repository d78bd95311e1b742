# A fit of one dense layer, which trains in an instant.
dense_fit <- function(..., outputs = 1) quick_fit(..., model = function(x) tnr_dense(x, outputs))
