#include "cpu/cpu_backend.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "core/c_table.h"
#include "core/error.h"
#include "cpu/blocks.h"
#include "cpu/context.h"
#include "cpu/kernel_sets.h"
#include "cpu/processor.h"
#include "cpu/system_limits.h"

namespace tnr::cpu {
namespace {

constexpr int64_t kMostThreads = 1024;

struct Device {
  Device() { set_threads(std::min(cores.physical, kMostThreads)); }

  // Workers beyond the cores only get in each other's way.
  void set_threads(int64_t count) {
    set_workers(std::min(count, cores.usable));
    threads = count;
  }

  void set_workers(int64_t count) {
    context.local.resize(count);
    context.pool.resize(static_cast<int>(count));
  }

  CoreLimits cores = core_limits();
  int64_t threads = 1;
  InstructionSet instruction_set = best_instruction_set();
  KernelTable kernels = kernels_for(instruction_set);
  Context context{1};
  BlockCache blocks;
};

Device& device_of(tnr_context* context) { return *reinterpret_cast<Device*>(context); }

Kernel find_kernel(const KernelTable& table, int32_t kernel) {
  return kernel >= 0 && static_cast<size_t>(kernel) < table.size() ? table[kernel] : Kernel{};
}

tnr_status open_device(int32_t index, tnr_context** context, tnr_message* message) {
  return guarded(message, [&] {
    if (index != 0) fail(ErrorKind::device, {"There is only one CPU device.\nUse \"cpu\"."});
    *context = reinterpret_cast<tnr_context*>(new Device);
  });
}

void close_device(tnr_context* context) { delete reinterpret_cast<Device*>(context); }

void check_option(const char* name, int64_t value, int64_t lowest, int64_t highest) {
  if (value >= lowest && value <= highest) return;
  fail(ErrorKind::argument, {"The CPU option \"", name, "\" cannot be ", value,
                             ".\nUse a number from ", lowest, " to ", highest, "."});
}

tnr_status set_option(tnr_context* context, const char* name, int64_t value, tnr_message* message) {
  return guarded(message, [&] {
    Device& device = device_of(context);
    const std::string_view option = name;
    if (option == "threads") {
      check_option(name, value, 1, kMostThreads);
      device.set_threads(value);
    } else if (option == "workers") {
      // Lets a small machine test what a larger one would run.
      check_option(name, value, 1, kMostThreads);
      device.set_workers(value);
    } else if (option == "instruction_set") {
      check_option(name, value, 0, static_cast<int64_t>(best_instruction_set()));
      device.instruction_set = static_cast<InstructionSet>(value);
      device.kernels = kernels_for(device.instruction_set);
    } else {
      fail(ErrorKind::argument, {"The CPU has no option \"", name,
                                 "\" to set.\nUse \"threads\" or \"instruction_set\"."});
    }
  });
}

int64_t option_value(const Device& device, std::string_view option) {
  if (option == "threads") return device.threads;
  if (option == "workers") return device.context.pool.size();
  if (option == "instruction_set") return static_cast<int64_t>(device.instruction_set);
  if (option == "best_instruction_set") return static_cast<int64_t>(best_instruction_set());
  if (option == "usable_cores") return device.cores.usable;
  fail(ErrorKind::argument, {"The CPU has no option \"", std::string(option), "\"."});
}

tnr_status get_option(tnr_context* context, const char* name, int64_t* value,
                      tnr_message* message) {
  return guarded(message, [&] { *value = option_value(device_of(context), name); });
}

tnr_status allocate(tnr_context* context, size_t bytes, void** data, tnr_message* message) {
  return guarded(message, [&] { *data = device_of(context).blocks.allocate(bytes); });
}

void release(tnr_context* context, void* data, size_t bytes) {
  device_of(context).blocks.release(data, bytes);
}

void trim(tnr_context* context) {
  Device& device = device_of(context);
  device.blocks.trim();
  device.context.shared = Scratch();
  for (Scratch& scratch : device.context.local) scratch = Scratch();
}

tnr_status transfer(tnr_context* /*context*/, void* to, const void* from, size_t bytes,
                    tnr_message* /*message*/) {
  if (bytes > 0) std::memcpy(to, from, bytes);
  return TNR_OK;
}

int32_t has_kernel(int32_t kernel) {
  static const KernelTable best = kernels_for(best_instruction_set());
  return find_kernel(best, kernel).run != nullptr ? 1 : 0;
}

int32_t accepts(tnr_context* context, const tnr_call* call) {
  const Kernel kernel = find_kernel(device_of(context).kernels, call->kernel);
  return kernel.run != nullptr && (kernel.accepts == nullptr || kernel.accepts(*call)) ? 1 : 0;
}

tnr_status launch(tnr_context* context, const tnr_call* call, tnr_message* message) {
  return guarded(message, [&] {
    Device& device = device_of(context);
    if (accepts(context, call) == 0) {
      fail(ErrorKind::internal, {"The CPU cannot run kernel ", call->kernel, " on these inputs."});
    }
    device.kernels[call->kernel].run(device.context, *call);
  });
}

// Calls have finished when `launch` returns.
tnr_status synchronize(tnr_context* /*context*/, tnr_message* /*message*/) { return TNR_OK; }

}  // namespace

const tnr_backend* backend() {
  static const tnr_backend table = [] {
    tnr_backend entries = named_table("cpu");
    entries.open = open_device;
    entries.close = close_device;
    entries.set_option = set_option;
    entries.get_option = get_option;
    entries.allocate = allocate;
    entries.release = release;
    entries.trim = trim;
    entries.upload = entries.download = transfer;
    entries.has_kernel = has_kernel;
    entries.accepts = accepts;
    entries.launch = launch;
    entries.synchronize = synchronize;
    return entries;
  }();
  return &table;
}

}  // namespace tnr::cpu
