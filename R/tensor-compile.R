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
  leaves <- leaves_of(arguments)
  is_input <- vapply(leaves, inherits, NA, "tnr_value")
  if (!all(is_input)) {
    leaves <- prepare_leaves(leaves)
    is_input <- vapply(leaves, is_value, NA)
  }
  signature <- signature_of(arguments, leaves, is_input)
  plan <- NULL
  if (!is.null(signature) && is.null(tracing$keys)) {
    plan <- find_plan(cache, signature)
    if (is.null(plan)) plan <- keep_plan(cache, signature, trace_plan(f, arguments, leaves))
  }
  if (is.null(plan)) {
    return(call_with(f, with_leaves(arguments, leaves)))
  }
  replay(plan, leaves[is_input])
}

# What a plan is made for. NULL where an input is part of a gradient, a trace or a network.
signature_of <- function(arguments, leaves, is_input) {
  for (i in seq_along(leaves)[is_input]) {
    info <- engine_info(leaves[[i]])
    if (info$tracked || !info$has_data) {
      return(NULL)
    }
    leaves[[i]] <- list(info$dtype, info$device, engine_shape(leaves[[i]]))
  }
  list(is_input, with_leaves(arguments, leaves))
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

# What a program becomes when its plan is saved and read back.
lost_program <- methods::new("externalptr")

# Plans stand in the order of last use.
find_plan <- function(cache, signature) {
  for (i in seq_along(cache$plans)) {
    plan <- cache$plans[[i]]
    if (!identical(plan$signature, signature)) next
    alive <- !identical(plan$program, lost_program)
    if (i > 1 || !alive) cache$plans <- c(if (alive) list(plan), cache$plans[-i])
    return(if (alive) plan)
  }
  NULL
}

# The newest plan is kept whatever its `bytes`.
keep_plan <- function(cache, signature, plan, most = plans_kept, most_bytes = Inf) {
  if (isTRUE(plan$reusable)) {
    plan$signature <- signature
    plans <- c(list(plan), cache$plans)
    bytes <- cumsum(vapply(plans, function(plan) sum(plan$bytes), 0))
    is_kept <- seq_along(plans) <= max(1, min(most, sum(bytes <= most_bytes)))
    cache$plans <- plans[is_kept]
    for (old in plans[!is_kept]) if (!is.null(old$program)) engine_release(old$program)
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
  # An empty tensor holds each output's place, so that the plan does not keep the trace alive.
  results[is_output] <- list(engine_tensor(logical()))
  list(
    program = program, key_devices = lapply(tracing$keys, tnr_device),
    result = with_leaves(result, results), results = results, is_output = is_output,
    reusable = identical(seed, globalenv()$.Random.seed)
  )
}

replay <- function(plan, inputs) {
  for (device in plan$key_devices) inputs <- c(inputs, list(random_key(device)))
  results <- plan$results
  results[plan$is_output] <- engine_run(plan$program, inputs)
  if (is.list(plan$result)) with_leaves(plan$result, results) else results[[1]]
}
