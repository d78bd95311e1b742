// What the probe is asked, and the rows with which it answers.
//
//   backend FILE                     needs LIBRARY SYMBOL
//   driver FILE                      version X.Y; status N; card NAME CAPABILITY BYTES
//   versions LIBRARY FILE...         version FILE X.Y.Z; cuda MAJOR; capability N; mismatch FILE;
//                                    unloadable FILE REASON; mapped FILE
//   test FILE CARD (LIBRARY FILE)... passed (card | cudnn | graphs); mapped FILE; refused STATUS
//   sum FILE CARD (LIBRARY FILE)...  passed nccl
//
// Every job announces each `step WHAT FILE SECONDS`, and ends with `done` or `error MESSAGE`.
#ifndef TNR_DEVICE_GPU_PROTOCOL_H
#define TNR_DEVICE_GPU_PROTOCOL_H

#include <array>

namespace tnr::gpu {

// Starts each row's line, to tell it from whatever the libraries print.
constexpr const char* kRowMark = "@tnr-probe-1 ";

constexpr int kLoadSeconds = 20;
// Waking several cards is slow, and so is a first run that reads gigabytes from a cold disk.
constexpr int kStartSeconds = 45;
constexpr int kTestSeconds = 240;

// The steps, worded to follow "while".
constexpr const char* kStarting = "starting";
constexpr const char* kLoading = "loading";
constexpr const char* kAsking = "giving its version";
constexpr const char* kOpeningCard = "opening the GPU";
constexpr const char* kTestingKernel = "running a test kernel";
constexpr const char* kTestingProduct = "running a matrix product";
constexpr const char* kTestingConvolution = "running a convolution";
constexpr const char* kTestingRecurrent = "running a recurrent layer";
constexpr const char* kTestingSum = "running a sum";
constexpr const char* kTestingReplay = "replaying a graph";

// cuDNN's statuses that concern its own files, which the probe reports when a test fails.
struct PartStatus {
  int number;
  const char* meaning;
};

constexpr std::array<PartStatus, 4> kPartStatuses{{
    {1002, "cuDNN found that one of its parts comes from another release"},
    {1008, "cuDNN could not load one of its parts"},
    {3008, "cuDNN could not find a library that it needs, such as NVRTC or cuBLASLt"},
    {3009, "a part of cuDNN that this needs is not available"},
}};

}  // namespace tnr::gpu

#endif
