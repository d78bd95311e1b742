# Runs one file of tests on the installed tnr, and prints what tests/device/check/jobs.sh reads.

say <- function(...) {
  cat(..., "\n", sep = "")
  flush(stdout())
}

lines_reporter <- R6::R6Class(
  inherit = testthat::Reporter,
  public = list(
    status = NULL,
    add_result = function(context, test, result) {
      if (inherits(result, "expectation_success")) {
        return()
      }
      why <- sub("^<[^>]*> ", "", gsub("\\s+", " ", conditionMessage(result)))
      if (inherits(result, "expectation_skip")) {
        self$status <- paste0("skipped ", test, ": ", why)
      } else if (is.null(test)) {
        say("run the set-up\n  not so: ", why, "\nFAILED the set-up")
      } else {
        say("  not so: ", why)
        self$status <- paste("FAILED", test)
      }
    },
    start_test = function(context, test) {
      say("run ", test)
      self$status <- paste("passed", test)
    },
    end_test = function(context, test) say(self$status)
  )
)

if (Sys.getenv("TNR_TEST_CUDNN") == "false") tnr::tnr_gpu_options(cudnn = FALSE)
invisible(testthat::test_file(
  commandArgs(trailingOnly = TRUE),
  reporter = lines_reporter$new(), package = "tnr", load_package = "installed"
))
say("finished")

for (name in c("kernels_compiled", "compile_ms", "capture_errors", "cudnn_refusals")) {
  total <- try(tnr:::engine_option(paste0("count:", name), device = "cuda:0"), silent = TRUE)
  if (is.numeric(total)) say("count ", name, " ", format(total, scientific = FALSE))
}
