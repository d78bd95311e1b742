// The table's entries for sums between the devices of several processes.
#include <chrono>
#include <cstring>
#include <thread>

#include "device/devices.h"
#include "ops/c_values.h"
#include "r_api.h"

struct tnr_group {
  tnr::Device& device;
  tnr_peers* peers;
};

namespace tnr::r {
namespace {

constexpr size_t kFirstBufferSize = offsetof(tnr_buffer, member) + sizeof(int32_t);

Device& device_called(const char* name) { return device_named(not_null(name, "device")); }

tnr_status group_check(const char* device, tnr_peer_info* info, tnr_message* message) {
  return api_entry(message, [&] {
    const tnr_peer_info found = device_called(device).peer_info();
    if (found.version == 0) {
      fail(ErrorKind::device, {"The device \"", device, "\" cannot join a group.\n",
                               "That takes a GPU and NCCL: see `tnr_doctor()`."});
    }
    *not_null(info, "info") = found;
  });
}

tnr_status group_token(const char* device, tnr_token* token, tnr_message* message) {
  return api_entry(message, [&] {
    const tnr_peers_id id = device_called(device).new_peers_id();
    static_assert(sizeof id == sizeof *token);
    std::memcpy(not_null(token, "token"), &id, sizeof id);
  });
}

tnr_status group_join(const char* device, const tnr_token* token, int32_t rank, int32_t size,
                      tnr_group** group, tnr_message* message) {
  return api_entry(message, [&] {
    if (rank < 0 || rank >= size) {
      fail(ErrorKind::argument, {"A group of ", size, " has no rank ", rank, "."});
    }
    not_null(group, "group");
    tnr_peers_id id{};
    std::memcpy(&id, not_null(token, "token"), sizeof id);
    auto made = std::make_unique<tnr_group>(tnr_group{device_called(device), nullptr});
    made->peers = made->device.join_peers(id, rank, size);
    *group = made.release();
  });
}

tnr_status group_sum(tnr_group* group, const tnr_buffer* buffer, tnr_message* message) {
  return api_entry(message, [&] {
    const tnr_buffer numbers = sized_from_c(buffer, kFirstBufferSize, "tnr_buffer");
    if (numbers.on_device == 0 || numbers.count < 0) {
      fail(ErrorKind::argument, {"`group_sum` takes a buffer in a device's memory."});
    }
    not_null(group, "group")
        ->device.queue_sum(group->peers, numbers.data, numbers.count, dtype_from_c(numbers.dtype));
  });
}

tnr_status group_wait(tnr_group* group, int32_t milliseconds, int32_t* done, tnr_message* message) {
  return api_entry(message, [&] {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point end = Clock::now() + std::chrono::milliseconds(milliseconds);
    *not_null(done, "done") = 0;
    while (!not_null(group, "group")->device.poll_peers(group->peers)) {
      if (Clock::now() >= end) return;
      std::this_thread::yield();
    }
    *done = 1;
  });
}

void group_leave(tnr_group* group, int32_t abort) {
  const std::unique_ptr<tnr_group> owned(group);
  if (owned) owned->device.leave_peers(owned->peers, abort != 0);
}

}  // namespace

void add_group_entries(tnr_api& api) {
  api.group_check = group_check;
  api.group_token = group_token;
  api.group_join = group_join;
  api.group_sum = group_sum;
  api.group_wait = group_wait;
  api.group_leave = group_leave;
}

}  // namespace tnr::r
