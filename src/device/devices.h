// The process's open devices. They stay open for good, since R may finalise a tensor at any
// time up to its exit.
#ifndef TNR_DEVICE_DEVICES_H
#define TNR_DEVICE_DEVICES_H

#include <string>
#include <vector>

#include "device/device.h"

namespace tnr {

Device& cpu_device();
// Opens "cuda:N" at its first use, which may have to wait for the probe.
Device& device_named(const std::string& name, const std::function<void()>& waiting = {});
const std::vector<Device*>& open_devices();

// Makes a device reachable by its name.
Device& open_device(const tnr_backend& backend, int index, const std::string& name);

}  // namespace tnr

#endif
