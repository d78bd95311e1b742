# The stand-in is slow, so it gets less to do.
sized <- function(on_card, on_stand_in) {
  if (nzchar(Sys.getenv("TNR_STAND_IN_CARDS"))) on_stand_in else on_card
}

noise <- function(...) array(rnorm(prod(...)), c(...))

numeric_table <- function(rows) {
  table <- as.data.frame(noise(rows, 20))
  table$y <- sin(table$V1) + table$V2 * table$V3 + rnorm(rows, sd = 0.3)
  table
}
