// The networks of bench/workloads.json and bench/workloads-gpu.json, and their training.
#ifndef TNR_TESTS_DEVICE_WORKLOADS_H
#define TNR_TESTS_DEVICE_WORKLOADS_H

#include <map>

#include "train/ensemble.h"

namespace tnr::test {

// The numbers after each word. A word without any, such as "relu", is a flag.
struct Fields {
  bool has(const std::string& word) const { return numbers.count(word) > 0; }
  int64_t count(const std::string& word, int64_t otherwise = 1) const {
    return has(word) ? static_cast<int64_t>(numbers.at(word).at(0)) : otherwise;
  }

  std::map<std::string, std::vector<double>> numbers;
};

struct Workload {
  bool has_layer(const std::string& word) const;
  // The same network with tiny sizes where the device is the stand-in, which is slow.
  Workload for_this_device() const;

  std::string name;
  Fields fields;
  std::vector<Fields> layers;
};

// Reads the files, from the repository's root.
std::vector<Workload> read_workloads();

// A workload's members in training, as tnr_fit() runs them.
class WorkloadFit {
 public:
  WorkloadFit(const Workload& workload, Device& device);

  // Each member takes this many whole batches. Gives the seconds until the device has finished.
  double train(int64_t steps);
  // Of each member, over the latest steps.
  Tensor losses();

  const Model model;
  const Tensors data;
  const int64_t batch_size, members;

 private:
  Ensemble ensemble_;
};

}  // namespace tnr::test

#endif
