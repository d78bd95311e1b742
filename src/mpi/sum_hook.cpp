#include "mpi/sum_hook.h"

#include <cstdio>
#include <exception>

namespace tnr::mpi {
namespace {

template <class Action>
tnr_status with_routes(void* closure, tnr_message* message, const Action& action) noexcept {
  try {
    action(*static_cast<Routes*>(closure));
    return TNR_OK;
  } catch (const std::exception& error) {
    std::snprintf(message->text, sizeof message->text, "%s", error.what());
    return TNR_ERROR_IO;
  }
}

void start_on_device(Routes& routes, const tnr_buffer& buffer) {
  routes.job.begin_outside_sum(buffer);
  routes.nccl.start_sum(buffer);
}

void finish_on_device(Routes& routes) {
  if (!routes.job.has_outside_sums()) return;
  routes.nccl.wait();
  routes.job.end_outside_sums();
}

tnr_status start_bucket(void* closure, const tnr_buffer* bucket, tnr_message* message) {
  return with_routes(closure, message, [&](Routes& routes) {
    if (bucket->on_device == 0) return routes.job.start_sum(*bucket);
    start_on_device(routes, *bucket);
  });
}

tnr_status finish_buckets(void* closure, tnr_message* message) {
  return with_routes(closure, message, [](Routes& routes) {
    routes.job.finish_sums();
    finish_on_device(routes);
  });
}

tnr_status sum_now(void* closure, const tnr_buffer* buffer, tnr_message* message) {
  return with_routes(closure, message, [&](Routes& routes) {
    if (buffer->on_device != 0) start_on_device(routes, *buffer);
    // NCCL's sums move on only while they are polled, so none may wait behind one of MPI's.
    finish_on_device(routes);
    if (buffer->on_device == 0) routes.job.sum(*buffer);
  });
}

void abandon_buckets(void* closure) {
  Routes& routes = *static_cast<Routes*>(closure);
  if (routes.job.has_outside_sums()) routes.nccl.close(true);
  routes.job.abandon();
}

}  // namespace

tnr_hook sum_hook(Routes& routes, bool through_nccl) {
  tnr_hook hook{};
  hook.struct_size = sizeof hook;
  hook.closure = &routes;
  hook.flags = through_nccl ? TNR_HOOK_DEVICE_BUFFERS : 0;
  hook.ready = start_bucket;
  hook.finish = finish_buckets;
  hook.sum = sum_now;
  hook.abandon = abandon_buckets;
  return hook;
}

}  // namespace tnr::mpi
