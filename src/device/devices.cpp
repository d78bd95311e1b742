#include "device/devices.h"

#include "core/error.h"
#include "cpu/cpu_backend.h"

namespace tnr {
namespace {

std::vector<Device*>& devices() {
  static auto* const opened = new std::vector<Device*>{new Device(*cpu::backend(), 0, "cpu")};
  return *opened;
}

}  // namespace

Device& cpu_device() { return *devices().front(); }

const std::vector<Device*>& open_devices() { return devices(); }

Device& device_named(const std::string& name) {
  for (Device* device : devices()) {
    if (device->name() == name) return *device;
  }
  fail(ErrorKind::device,
       {"The device \"", name, "\" is not available.\nSee `tnr_devices()` for those that are."});
}

Device& open_device(const tnr_backend& backend, int index, const std::string& name) {
  devices().reserve(devices().size() + 1);
  return *devices().emplace_back(new Device(backend, index, name));
}

}  // namespace tnr
