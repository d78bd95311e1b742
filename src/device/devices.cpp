#include "device/devices.h"

#include "core/error.h"
#include "cpu/cpu_backend.h"
#include "device/gpu/doctor.h"
#include "device/gpu/text.h"

namespace tnr {
namespace {

std::vector<Device*>& devices() {
  static auto* const opened = new std::vector<Device*>{new Device(*cpu::backend(), 0, "cpu")};
  return *opened;
}

// The N of "cuda:N"; negative for any other name.
int card_in(const std::string& name) {
  if (!gpu::starts_with(name, "cuda:")) return -1;
  const int card = static_cast<int>(gpu::number_in(name.substr(5)));
  return name == join({"cuda:", card}) ? card : -1;
}

}  // namespace

Device& cpu_device() { return *devices().front(); }

const std::vector<Device*>& open_devices() { return devices(); }

Device& device_named(const std::string& name, const std::function<void()>& waiting) {
  const int card = card_in(name);
  if (card >= 0) gpu::refuse_if_forked();
  for (Device* device : devices()) {
    if (device->name() == name) return *device;
  }
  if (card >= 0) {
    std::unique_ptr<Device> device = gpu::open_card(card, waiting);
    devices().reserve(devices().size() + 1);
    return *devices().emplace_back(device.release());
  }
  fail(ErrorKind::device,
       {"The device \"", name, "\" is not available.\nSee `tnr_devices()` for those that are."});
}

Device& open_device(const tnr_backend& backend, int index, const std::string& name) {
  devices().reserve(devices().size() + 1);
  return *devices().emplace_back(new Device(backend, index, name));
}

}  // namespace tnr
