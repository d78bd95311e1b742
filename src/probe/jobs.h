// The probe's jobs. device/gpu/protocol.h lists their arguments and their rows.
#ifndef TNR_PROBE_JOBS_H
#define TNR_PROBE_JOBS_H

#include "device/gpu/platform.h"
#include "device/gpu/protocol.h"

namespace tnr::gpu {

void say(const Strings& row);
void announce(const char* step, const std::string& file, int seconds = kLoadSeconds);
void say_mapped_files();

template <class Signature>
Signature* function_in(void* library, const char* name) {
  return reinterpret_cast<Signature*>(find_symbol(library, name));
}

void ask_backend(const std::string& file);
void ask_driver(const std::string& file);
void ask_versions(const std::string& library, const Strings& files);
void test_card(const std::string& backend, int index, const Strings& libraries_and_files);
void test_nccl(const std::string& backend, int index, const Strings& libraries_and_files);

}  // namespace tnr::gpu

#endif
