# Checks that ranks on two machines match one rank. The machines are two network namespaces, joined
# only by a veth pair, which carries TCP. As root: Rscript tests/mpi/check-network.R

library(tnr)
here <- dirname(normalizePath(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))))
source(file.path(here, "helpers.R"))
# nolint start: object_usage_linter. lintr does not follow source().
folder <- tempfile("network")
dir.create(folder)
stem <- paste0("tnr-", Sys.getpid())
namespaces <- paste0(stem, "-", 1:2)
addresses <- paste0("192.0.2.", 1:2) # reserved for examples, and seen only inside the namespaces
Sys.setenv(TNR_NAMESPACE_STEM = stem, TNR_NAMESPACE_FOLDER = folder)

ip <- function(...) {
  if (system2("ip", c(...)) != 0) {
    stop(
      "`ip ", paste(...), "` failed. This check needs iproute2, and root's right to make ",
      "network namespaces.", call. = FALSE
    )
  }
}

with_two_machines <- function(code) {
  made <- character()
  on.exit(for (name in made) ip("netns delete", name)) # which removes the cable too
  for (name in namespaces) {
    ip("netns add", name)
    made <- c(made, name)
  }
  ip("-n", namespaces[1], "link add cable type veth peer name cable netns", namespaces[2])
  for (i in 1:2) {
    ip("-n", namespaces[i], "address add", paste0(addresses[i], "/24"), "dev cable")
    for (link in c("lo", "cable")) ip("-n", namespaces[i], "link set", link, "up")
  }
  code
}

# The first machine has rank 0, and the second has the others. Returns each rank's result.
run_on_machines <- function(size) {
  hosts <- addresses[c(1, rep(2, size - 1))]
  flags <- c(
    "--host", paste(hosts, collapse = ","),
    "--mca", "plm_rsh_agent", file.path(here, "enter-machine"),
    "--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "cable",
    "--mca", "mpi_yield_when_idle", 1 # the machines do not know that they share their cores
  )
  arguments <- c(file.path(here, c("network-job.R", "agreement-cases.R")), folder)
  job <- run_ranks(size, arguments, flags, prefix = c("ip", "netns", "exec", namespaces[1]))
  if (job$status != 0) stop("The job of ", size, " failed.", transcript(job), call. = FALSE)
  lapply(file.path(folder, sprintf("result-%d-%d.rds", size, seq_len(size) - 1)), readRDS)
}

check_places <- function(on, ranks) {
  others <- length(ranks) - 1
  seen <- vapply(ranks, `[[`, "", "namespace")
  check(paste(on, "rank 0 is alone in its namespace"), !seen[1] %in% seen[-1])
  places <- vapply(ranks, function(rank) as.double(rank$place), c(0, 0))
  expected <- rbind(c(0, seq_len(others) - 1), c(1, rep(others, others)))
  check(paste(on, "local ranks start at 0 on each machine"), identical(places, expected))
}

check_weights <- function(on, ranks, alone) {
  for (name in names(alone$fits)) {
    gaps <- vapply(ranks, function(rank) distance(rank$fits[[name]], alone$fits[[name]]), 0)
    check(paste(on, name), max(gaps) < 1e-4, sprintf("(weights within %.1e)", max(gaps)))
  }
}

# A sum takes at least one copy of the gradients each way, at every step.
check_traffic <- function(on, ranks, alone) {
  gradient_bytes <- 4 * length(unlist(tnr_weights(alone$fits[["a wide network"]])))
  crossed <- ranks[[1]]$bytes_a_step
  check(
    paste(on, "the gradients cross the cable"),
    all(crossed >= gradient_bytes, alone$bytes_a_step < gradient_bytes / 100),
    sprintf(
      "(bytes a step: %.0f of gradients, %.0f in, %.0f out; %.0f with one rank)",
      gradient_bytes, crossed[1], crossed[2], sum(alone$bytes_a_step)
    )
  )
}

with_two_machines({
  alone <- run_on_machines(1)[[1]]
  for (size in 2:3) {
    on <- paste(size, "ranks:")
    ranks <- run_on_machines(size)
    check_places(on, ranks)
    check_weights(on, ranks, alone)
    check_traffic(on, ranks, alone)
  }
})
quit(status = as.integer(failures > 0))
# nolint end
