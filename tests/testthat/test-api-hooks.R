descend <- function(lr, ...) {
  optimizer <- tnr_sgd(lr, momentum = 0)
  fit <- fit_with_activation(
    tanh, ..., epochs = 1, batch_size = 150, optimizer = optimizer, schedule = "constant"
  )
  lapply(tnr_weights(fit), as.vector)
}

test_that("a hook sees each weight's gradient by name, and its changes are applied", {
  example <- local_example()
  seen <- new.env()
  # One step of plain descent is linear in its rate.
  short <- descend(1, hooks = example$call("spy_hook", seen, 0L))
  gradients <- Map(`-`, short, descend(2))
  expect_equal(mget(names(gradients), seen), gradients, tolerance = 1e-4)

  clamped <- unlist(descend(1, hooks = example$clamp_hook(0.01)))
  start <- unlist(short) + unlist(gradients)
  expect_gt(max(abs(unlist(gradients))), 0.01)
  expect_equal(start - clamped, pmax(pmin(unlist(gradients), 0.01), -0.01), tolerance = 1e-3)
})

test_that("a hook's failure ends the fit, and a saved hook is refused", {
  example <- local_example()
  seen <- new.env()
  hook <- example$call("spy_hook", seen, 2L)
  expect_output(print(hook), "tnr hook")
  expect_error(fit_with_activation(tanh, hooks = hook), "left at step 2", class = "tnr_error_io")
  saved <- unserialize(serialize(hook, NULL))
  expect_error(fit_with_activation(tanh, hooks = saved), "no longer in memory", class = "tnr_error")
})

test_that("a hook outlives its library's unloading", {
  hook <- local(local_example()$clamp_hook(0))
  expect_false("tnrexample" %in% names(getLoadedDLLs()))
  expect_identical(descend(1, hooks = hook), descend(2, hooks = hook))
  rm(hook)
  gc()
})
