# Fits a network to four fifths of the iris flowers, and scores it on the rest.
library(tnr)

set.seed(1)
held_out <- sample(nrow(iris), nrow(iris) %/% 5)
fit <- tnr_fit(Species ~ ., iris[-held_out, ])
print(fit)

predicted <- predict(fit, iris[held_out, ])
observed <- iris$Species[held_out]
cat("\n")
print(table(predicted, observed))
accuracy <- mean(predicted == observed)
cat(sprintf("\nAccuracy on %d unseen flowers: %.3f\n", length(held_out), accuracy))
stopifnot(accuracy > 0.8)
