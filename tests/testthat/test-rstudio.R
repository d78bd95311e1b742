# What RStudio does to a package: its console is no terminal, it knits, and its Environment pane
# and completion look at every object. A fresh R keeps a crash from taking the other tests along.

# What a fit writes to a console that is no terminal. RStudio's is `dynamic`: it redraws a line.
console_of_fit <- function(dynamic, width = 80) {
  path <- withr::local_tempfile()
  callr::r(args = list(dynamic, width), stdout = path, stderr = "2>&1", function(dynamic, width) {
    options(cli.dynamic = dynamic, cli.width = width, cli.progress_show_after = 0)
    stopifnot(!isatty(stdout()), !isatty(stderr()))
    tnr::tnr_fit(mpg ~ ., mtcars, epochs = 3, verbose = TRUE)
    NULL
  })
  gsub("\r\n", "\n", readChar(path, file.size(path), useBytes = TRUE), fixed = TRUE)
}

test_that("the progress bar redraws one line in a console like RStudio's", {
  skip_if_not_installed("callr")
  console <- console_of_fit(dynamic = TRUE)
  expect_match(console, "^[^\n]*\r[^\n]* left \\| [^\n]*\rTrained for 3 epochs[^\n]*\n$")
  expect_false(grepl("\033", console, fixed = TRUE))
})

test_that("the progress bar keeps its figures in a narrow console", {
  skip_if_not_installed("callr")
  lines <- strsplit(console_of_fit(dynamic = TRUE, width = 50), "\r")[[1]]
  expect_match(lines, "^Epoch ./3 \\| loss [0-9.]+ +\\| up to", all = FALSE)
})

test_that("lines are wrapped between words, under the start of their item", {
  expect_identical(
    wrap_lines("  - one  two three four five six seven eight\n\nnine", 26),
    "  - one  two three four\n    five six seven eight\n\nnine"
  )
  path <- strrep("x", 40)
  expect_identical(wrap_lines(paste("a", path, "b"), 30), paste0("a\n", path, "\nb"))
  expect_identical(wrap_lines("aaaa bbbb cccc dddd eeee", 26, 7), "aaaa bbbb cccc\ndddd eeee")
  damaged <- paste(strrep("ab ", 20), "\xe9")
  expect_identical(charToRaw(wrap_lines(damaged, 26, 7)), charToRaw(damaged))
})

test_that("a console gets errors, warnings and the doctor's report in its width", {
  skip_on_os("windows")
  code <- quote({
    options(width = 50, warn = 1)
    d <- data.frame(y = 1:30, x = 30:1 / 7, name = paste0("n", 1:30))
    fit <- tnr::tnr_fit(y ~ ., d, epochs = 1)
    print(tnr::tnr_doctor())
    cat("caught", nchar(tryCatch(tnr::tnr_fit(d), error = conditionMessage)), "\n")
    tnr::tnr_fit(d)
  })
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "")
  arguments <- c("--interactive", "--vanilla", "--no-echo", "--no-readline")
  lines <- system2(file.path(R.home("bin"), "R"), arguments, TRUE, TRUE, input = deparse(code))
  lines <- lines[-seq_len(grep("^Warning", lines)[1] - 1)]
  expect_match(lines, "^Error: tnr_fit\\(\\) needs", all = FALSE)
  expect_match(lines, "^For a bug report", all = FALSE)
  expect_lte(max(nchar(grep("/", lines, value = TRUE, invert = TRUE))), 50)
  whole <- tryCatch(tnr_fit(cars), error = conditionMessage)
  expect_match(lines, paste("caught", nchar(whole)), all = FALSE)
})

# The pages and the plots that the curves take, if each look at the clock finds it `tick` s later.
live_drawing <- function(tick, between = function() NULL) {
  path <- withr::local_tempfile()
  fit <- quick_fit(mpg ~ wt, mtcars, epochs = 4)
  run <- list2env(list(fit = fit[names(fit) != "kept"], records = list(), epochs_before = 0))
  class(run$fit) <- class(fit)
  run$data <- list(validation = TRUE)
  plots <- now <- 0
  hooks <- getHook("plot.new")
  withr::defer(setHook("plot.new", hooks, "replace"))
  setHook("plot.new", function() plots <<- plots + 1)
  withr::with_pdf(path, {
    callback <- live_curves_callback(function() now <<- now + tick)
    for (epoch in 1:4) {
      run$records[[epoch]] <- unlist(fit$history[epoch, -1])
      callback$epoch_end(run)
      between()
    }
    callback$finish(run, fit)
  })
  pages <- grepl("/Type /Page ", readLines(path, warn = FALSE), useBytes = TRUE)
  c(pages = sum(pages), plots = plots)
}

test_that("a long fit redraws its curves on one page, and leaves other plots alone", {
  expect_equal(live_drawing(tick = 10), c(pages = 1, plots = 4))
  expect_equal(live_drawing(tick = 0.1), c(pages = 0, plots = 0))
  expect_equal(live_drawing(tick = 10, function() plot(1:100)), c(pages = 5, plots = 5))
  expect_false(wants_live_curves())
})

test_that("progress is plain lines in a log", {
  skip_if_not_installed("callr")
  console <- console_of_fit(dynamic = FALSE)
  expect_match(console, " left \\| [^\n]*\nTrained for 3 epochs[^\n]*\n$")
  expect_false(grepl("[\r\033]", console))
})

test_that("progress stays out of a knitted document", {
  skip_if_not_installed("knitr")
  withr::local_options(cli.progress_show_after = 0)
  code <- "nrow(tnr_fit(mpg ~ ., mtcars, epochs = 3, verbose = TRUE)$history)"
  chunk <- c("```{r, echo = FALSE}", code, "```")
  expect_silent(document <- knitr::knit(text = chunk, quiet = TRUE, envir = environment()))
  expect_identical(trimws(document), "```\n## [1] 3\n```")
})

# Looks at each kind of object in each way. Returns "ok", or the class of the error, for each pair.
look_at_objects <- function(saved_as) {
  library(tnr)
  objects <- list(
    fit = tnr_fit(mpg ~ wt, mtcars, epochs = 1),
    symbol = tnr_dense(tnr_input(3), 2),
    tensor = tnr_tensor(matrix(1:6, 2)),
    compiled = tnr_compile(function(x) x + 1),
    placeholder = asNamespace("tnr")$engine_placeholder(tnr_tensor(1:3))
  )
  objects$compiled(1:3)
  if (!is.null(saved_as)) objects <- unserialize(serialize(objects, NULL, version = saved_as))
  looks <- list(
    print = print, str = utils::str, size = utils::object.size, format = format,
    pane = function(x) print(utils::ls.str(environment())),
    inspect = function(x) .Internal(inspect(x))
  )
  outcome <- function(look, object) {
    tryCatch(
      {
        look(object)
        "ok"
      },
      error = function(error) class(error)[1]
    )
  }
  outcomes <- sapply(objects, function(object) vapply(looks, outcome, "", object))
  list(outcomes = outcomes, result = as.array(objects$compiled(1:3)))
}

test_that("every object can be looked at, also after a restart has left its pointers dead", {
  skip_if_not_installed("callr")
  for (saved_as in list(NULL, 3)) {
    seen <- callr::r(look_at_objects, list(saved_as), timeout = 120)
    expect_named(seen$outcomes[1, ], c("fit", "symbol", "tensor", "compiled", "placeholder"))
    expect_setequal(seen$outcomes, "ok")
    expect_identical(seen$result, c(2, 3, 4))
  }
})

test_that("a tensor can be looked at while its gradient is taken, as in the debugger", {
  gradient <- tnr_grad(function(w) {
    expect_output(.Internal(inspect(w)), "tnr float64 tensor")
    expect_output(print(utils::ls.str(environment())), "<tnr_tensor 2, float64, cpu> 1 2")
    sum(w^2)
  })
  expect_holds(gradient(c(1, 2)), c(2, 4))
})

test_that("completion offers the parts of a fit", {
  fit <- quick_fit(mpg ~ wt, mtcars)
  expect_identical(utils::.DollarNames(fit, "^hi"), "history")
  expect_setequal(utils::.DollarNames(fit, ""), names(fit))
})
