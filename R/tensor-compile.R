#' Compile a function of tensors
#'
#' `tnr_compile(f)` is a function with the arguments and results of `f`. Its first call traces `f`
#' on tensors without numbers, and plans the operations and their memory. Later calls with the same
#' types, shapes and devices replay that plan in the engine, without running `f`.
#'
#' Numeric R arguments reach `f` as tensors, of the type described in [tnr_grad()]. Every other
#' argument is a constant, and a new value of it starts a new trace; wrap a number in [I()] to make
#' it one. Arguments and results may be nested lists. The 32 plans used last are kept.
#'
#' Since `f` runs only when traced:
#' * Variables from outside `f` keep the values they had then. Pass what changes as an argument.
#' * Side effects, such as printing, happen only then.
#' * `f` cannot branch on its tensors' numbers. Use [tnr_where()].
#'
#' [tnr_runif()] and [tnr_rnorm()] draw afresh in each call. So do R's own generators, but a
#' function that uses them is traced each time. Inside [tnr_grad()], `f` simply runs; to compile a
#' gradient, write `tnr_compile(tnr_grad(f))`.
#'
#' @param f A function.
#' @return A function. It can be saved with [saveRDS()].
#' @examples
#' fast <- tnr_compile(function(a, b) tanh(a %*% b) + 1)
#' fast(tnr_rnorm(c(2, 3)), tnr_rnorm(c(3, 2)))
#'
#' power <- tnr_compile(function(x, times) Reduce(`%*%`, rep(list(x), times)))
#' power(diag(2) * 2, I(3))
#' @export
tnr_compile <- function(f) {
  check_function(f)
  cache <- new.env(parent = emptyenv())
  with_arguments_of(f, function(arguments) run_compiled(f, arguments, cache))
}

plans_kept <- 32

# `keys` is NULL, or the random keys of the trace in progress. It is shared state because the
# functions that draw are called by the user's code, which passes nothing along.
tracing <- new.env(parent = emptyenv())

run_compiled <- function(f, arguments, cache) {
  leaves <- prepare_leaves(leaves_of(arguments))
  is_input <- vapply(leaves, is_value, NA)
  inputs <- leaves[is_input]
  infos <- lapply(inputs, engine_info)
  is_plain <- vapply(infos, function(info) info$has_data && !info$tracked, NA)
  plan <- NULL
  if (is.null(tracing$keys) && all(is_plain)) {
    signature <- list(
      with_leaves(arguments, replace(leaves, is_input, list(NULL))),
      is_input, infos, lapply(inputs, engine_shape)
    )
    plan <- find_plan(cache, signature)
    if (is.null(plan)) plan <- keep_plan(cache, signature, trace_plan(f, arguments, leaves))
  }
  if (is.null(plan)) call_with(f, with_leaves(arguments, leaves)) else replay(plan, inputs)
}

# Makes tensors of plain numeric arrays, and takes I() off constants.
prepare_leaves <- function(leaves) {
  is_plain <- vapply(leaves, function(x) is.numeric(x) && !is.object(x), NA)
  placement <- if (any(is_plain)) placement_among(leaves)
  for (i in seq_along(leaves)) {
    x <- leaves[[i]]
    if (is_plain[i]) {
      leaves[[i]] <- engine_tensor(x, if (is.double(x)) placement$dtype, placement$device)
    } else if (inherits(x, "AsIs")) {
      oldClass(leaves[[i]]) <- setdiff(oldClass(x), "AsIs")
    }
  }
  leaves
}

# Plans stand in the order of last use. Those read from a file have lost their programs.
find_plan <- function(cache, signature) {
  for (i in seq_along(cache$plans)) {
    plan <- cache$plans[[i]]
    if (!identical(plan$signature, signature)) next
    alive <- !identical(plan$program, methods::new("externalptr"))
    if (i > 1 || !alive) cache$plans <- c(if (alive) list(plan), cache$plans[-i])
    return(if (alive) plan)
  }
  NULL
}

keep_plan <- function(cache, signature, plan) {
  if (isTRUE(plan$reusable)) {
    plan$signature <- signature
    if (length(cache$plans) == plans_kept) engine_release(cache$plans[[plans_kept]]$program)
    cache$plans <- c(list(plan), utils::head(cache$plans, plans_kept - 1))
  }
  plan
}

# NULL where the result depends on more than the arguments: a symbol, or an open gradient.
trace_plan <- function(f, arguments, leaves) {
  is_input <- vapply(leaves, is_value, NA)
  leaves[is_input] <- lapply(leaves[is_input], engine_placeholder)
  seed <- globalenv()$.Random.seed
  tracing$keys <- list()
  on.exit(tracing$keys <- NULL)
  result <- call_with(f, with_leaves(arguments, leaves))
  results <- leaves_of(result)
  is_output <- vapply(results, is_value, NA)
  program <- if (all(vapply(results[is_output], is_tensor, NA))) {
    engine_compile(c(leaves[is_input], tracing$keys), results[is_output])
  }
  if (is.null(program)) {
    return(NULL)
  }
  # Placeholders cannot be saved, so an empty tensor holds each one's place.
  results[is_output] <- list(engine_tensor(logical()))
  list(
    program = program, key_devices = lapply(tracing$keys, tnr_device),
    result = with_leaves(result, results), results = results, is_output = is_output,
    reusable = identical(seed, globalenv()$.Random.seed)
  )
}

replay <- function(plan, inputs) {
  outputs <- engine_run(plan$program, c(inputs, lapply(plan$key_devices, random_key)))
  with_leaves(plan$result, replace(plan$results, plan$is_output, outputs))
}
