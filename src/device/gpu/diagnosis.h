// What the doctor finds out. Paths are in UTF-8 on Windows, and use forward slashes.
#ifndef TNR_DEVICE_GPU_DIAGNOSIS_H
#define TNR_DEVICE_GPU_DIAGNOSIS_H

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tnr::gpu {

using Strings = std::vector<std::string>;

// Called many times a second while a probe runs. It may throw, which ends the probe.
using Waiting = std::function<void()>;

// tnr's own folders. Nothing is kept where `cache` or `settings` is empty.
struct Places {
  std::string backends;  // holds tnr_cuda.so and tnr_probe
  std::string cache;
  std::string settings;
};

struct Problem {
  std::string code;  // one of codes.h
  std::string library, path, found, needed;
  std::string cause;  // one sentence
  std::string fix;    // a step a line
};

using Problems = std::vector<Problem>;

struct Card {
  std::string name;
  int capability = 0;  // 86 for 8.6
  int64_t memory = 0;
  // What passed its test on this card.
  bool ready = false, cudnn = false, graphs = false;
  std::string trouble;  // why it is not ready, where that is peculiar to it
};

struct Library {
  std::string name;  // "driver", "nvrtc", "cublas", "cudnn" or "nccl"
  std::string path, version, needed;
  Strings missing;  // entry points
  Strings others;   // a line for each other copy seen
  Strings files;    // what to open, in order and with `path` last; empty unless it passed
};

struct Diagnosis {
  std::vector<Library> libraries;  // in the order in which they are opened; NCCL only if found
  std::vector<Card> cards;         // by the driver's index
  Problems problems;               // in the order in which to fix them
  Strings searched;                // folders
  Strings changes;                 // since the set-up last worked, where it now works less well

  bool ready() const;
  bool cudnn() const;
  bool nccl() const;
  // Null where it is not listed.
  const Library* library(const std::string& name) const;
};

// One sentence.
std::string verdict_of(const Diagnosis& diagnosis);
// The whole report as plain text, with the verdict first.
std::string report_of(const Diagnosis& diagnosis);

}  // namespace tnr::gpu

#endif
