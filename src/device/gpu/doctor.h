// The door to NVIDIA's cards. No library of NVIDIA's is opened in this process before it has
// passed its tests in another. Calls come from one thread.
#ifndef TNR_DEVICE_GPU_DOCTOR_H
#define TNR_DEVICE_GPU_DOCTOR_H

#include <memory>

#include "device/device.h"
#include "device/gpu/diagnosis.h"

namespace tnr::gpu {

// Comes before the calls below. device_named("cuda:N") relies on it too.
void set_places(const Places& places);

// Looks at file names only.
bool has_driver();
// What to say of an unusable cuDNN, from file names, headers and the cache alone; or nothing.
std::string startup_notice();

// Finds and tests everything afresh, NCCL too. Otherwise NCCL is tested when a group first wants
// it.
Diagnosis diagnose(const Waiting& waiting = {});
// The verdict in force: from the cache while nothing has changed. Without a driver it names that
// problem alone, starts no process and writes no file.
Diagnosis current_diagnosis(const Waiting& waiting = {});

// A new context on a card that is ready, named "cuda:N". Otherwise throws the first cause.
std::unique_ptr<Device> open_card(int index, const Waiting& waiting = {});
// Throws in a child that was forked after a card was opened.
void refuse_if_forked();
// tnr's CUDA back end, which need not be attached to NVIDIA's libraries; null where it is unusable.
const tnr_backend* cuda_backend();

// Searches this folder first from now on, in later sessions too. An empty one forgets it.
void remember_folder(const std::string& folder);

}  // namespace tnr::gpu

#endif
