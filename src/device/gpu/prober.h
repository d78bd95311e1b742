// Runs the probe, and survives whatever happens in it.
#ifndef TNR_DEVICE_GPU_PROBER_H
#define TNR_DEVICE_GPU_PROBER_H

#include "device/gpu/protocol.h"
#include "device/gpu/text.h"

namespace tnr::gpu {

enum class Outcome { done, error, crashed, hung, not_started };

struct ProbeResult {
  Outcome outcome = Outcome::not_started;
  Rows rows;
  std::string step = kStarting, file;  // the last that it announced
  int seconds = kLoadSeconds;          // that step's limit
  std::string detail;                  // the error, the signal or the exit status
  std::string output;                  // the last of what the libraries printed

  // The one field of each row of this kind.
  Strings values(const char* kind) const;
};

ProbeResult run_probe(const std::string& program, const Strings& job, const Waiting& waiting);

struct Prober {
  std::string program;  // empty where it does not work; no job is then started
  Waiting waiting;

  // A file that passes its time limit for loading gets a second try, since the disk may be cold.
  ProbeResult run(const Strings& job) const;
};

}  // namespace tnr::gpu

#endif
