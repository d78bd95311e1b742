// Finds out about one copy at a time: from its headers, then from the copy itself, in the probe.
#ifndef TNR_DEVICE_GPU_EXAMINE_H
#define TNR_DEVICE_GPU_EXAMINE_H

#include "device/gpu/problems.h"

namespace tnr::gpu {

struct Driver {
  Copy copy;
  bool opens = false;
  std::vector<Card> cards;
};

struct Examiner {
  Prober prober;
  Rows needs;  // the back end's entry points
  Strings folders;

  // Tries tnr's own two files, and learns from them what the libraries must offer.
  Problems examine_backend(const Places& places);
  // Passes over stubs and the like. `passed_over` gets those that were tried and not taken.
  Driver examine_drivers(const Strings& paths, std::vector<Copy>& passed_over) const;
  void examine_library(Copy& copy, const Driver& driver) const;

  Strings missing_from(const std::string& library, const Binary& binary) const;
  // Why a file did not open, from the loader's words and the file's headers.
  Problem explain_load(const Copy& copy, const std::string& path, const std::string& reason) const;
};

void append(Problems& problems, const Problems& more);

}  // namespace tnr::gpu

#endif
