#' MXNet key-value store
#'
#' A store adds up arrays, usually gradients, from several contexts in one R process. It keeps each
#' array under a key, which is a whole number or a name. It has four methods:
#'
#' * `$init(keys, arrays)` stores an array under each key.
#' * `$push(keys, lists, priority)` adds up the arrays for each key, and stores the sum in place of
#'   the old array. `lists` holds one list for each context, and each of those holds one NDArray for
#'   each key.
#' * `$pull(keys, lists, priority)` overwrites the arrays in `lists` with the stored ones.
#' * `$set.optimizer(optimizer)` gives the store an [optimizer][mxnet-optimizers]. From then on,
#'   `$push()` treats the sum as a gradient, and uses it to update the stored array.
#'
#' `priority` is optional, and has no effect. `store$type` is the type that you gave.
#' `store$update.on.kvstore` is `TRUE` unless the type starts with `"local_allreduce"`. Old training
#' loops read it to decide whether to call `$set.optimizer()`.
#'
#' @param type `"local"`, or another of MXNet's names for a store on one machine, such as
#'   `"device"`. They all work alike.
#' @return A store.
#' @examples
#' store <- mx.kv.create()
#' store$init(0, list(mx.nd.zeros(2)))
#' store$push(0, list(list(mx.nd.ones(2)), list(mx.nd.ones(2))))
#' total <- mx.nd.zeros(2)
#' store$pull(0, list(list(total)))
#' total
#' @name mxnet-kvstore
NULL

mx_store_types <- c(
  "local", "device", "nccl", "local_update_cpu", "local_allreduce_cpu", "local_allreduce_device"
)

#' @rdname mxnet-kvstore
#' @export mx.kv.create
mx.kv.create <- function(type = "local") {
  stored <- list()
  update <- function(key, weight, total) total
  # Calls `action` with each key and with its arrays in `lists`.
  for_keys <- function(keys, lists, action) {
    keys <- mx_store_keys(keys)
    unknown <- setdiff(keys, names(stored))
    if (length(unknown) > 0) {
      stop_tnr("argument", "The store has no key ", unknown[1], ".", fix = "Add it with $init().")
    }
    if (!is.list(lists) || length(lists) == 0) {
      stop_argument(
        "lists", "a list of lists", lists,
        fix = "Give a list for each device, with an NDArray for each key: list(list(a, b))."
      )
    }
    lists <- Map(mx_array_list, lists, paste0("lists[[", seq_along(lists), "]]"), length(keys))
    for (i in seq_along(keys)) action(keys[i], lapply(lists, `[[`, i))
    invisible(lists)
  }
  store <- list(
    type = check_choice(type, "type", mx_store_types),
    init = function(keys, arrays) {
      keys <- mx_store_keys(keys)
      stored[keys] <<- lapply(mx_array_list(arrays, "arrays", length(keys)), mx.nd.copyto, mx.cpu())
      invisible()
    },
    push = function(keys, lists, priority = 0) {
      for_keys(keys, lists, function(key, arrays) {
        total <- Reduce(`+`, lapply(arrays, mx.nd.copyto, mx.cpu()))
        mx_assign(stored[[key]], mx_value(update(key, stored[[key]], total)))
      })
    },
    pull = function(keys, lists, priority = 0) {
      for_keys(keys, lists, function(key, to) lapply(to, mx_assign, mx_value(stored[[key]])))
    },
    set.optimizer = function(optimizer) {
      update <<- mx_store_updater(check_given(optimizer))
      invisible()
    },
    update.on.kvstore = !startsWith(type, "local_allreduce")
  )
  structure(list2env(store, parent = emptyenv()), class = "Rcpp_MXKVStore")
}

# A function of a key, its weight and its gradient, which gives the new weight.
mx_store_updater <- function(optimizer) {
  # Refuses what is no optimizer now, and not at the first push.
  mx_update_rule(optimizer, list(), mx.cpu())
  new_rate_source <- mx_shared_rate_sources(optimizer)
  rules <- list()
  function(key, weight, gradient) {
    if (!identical(dim(gradient), dim(weight))) {
      mx_stop_mismatch(rev(dim(gradient)), rev(dim(weight)), "Push gradients of the weight's dim.")
    }
    if (is.null(rules[[key]])) {
      index <- mx_parse_int(key) %||% key
      rules[[key]] <<- mx_update_rule(optimizer, list(weight), mx.cpu(), index, new_rate_source())
    }
    rules[[key]](1, list(weight), list(gradient))[[1]]
  }
}

mx_store_keys <- function(keys) {
  if (is_whole(keys)) {
    return(sprintf("%.0f", as.double(keys)))
  }
  if (!is.character(keys) || anyNA(keys) || !all(nzchar(keys))) {
    stop_argument("keys", "whole numbers or names", keys)
  }
  keys
}
