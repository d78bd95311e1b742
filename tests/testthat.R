library(testthat)
library(tnr)

test_check("tnr")
