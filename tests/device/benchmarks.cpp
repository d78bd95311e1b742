// The workloads of bench/workloads.json, which arrive on standard input as bare words, timed as
// bench/run times them: the whole fit over its epochs.
#include <chrono>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <map>
#include <numeric>

#include "../engine/networks.h"
#include "harness.h"

namespace tnr::test {
namespace {

// The numbers after each word. A word without any, such as "relu", is a flag.
using Fields = std::map<std::string, Dims>;

struct Workload {
  std::string name;
  Fields fields;
  std::vector<Fields> layers;
};

std::vector<Workload> read_workloads() {
  const std::vector<std::string> words{std::istream_iterator<std::string>(std::cin), {}};
  std::vector<Workload> workloads;
  Dims* numbers = nullptr;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i + 1 < words.size() && words[i + 1] == "rows") workloads.push_back({words[i], {}, {}});
    Workload& workload = workloads.at(workloads.size() - 1);
    if (words[i] == "kind") workload.layers.emplace_back();
    if (std::isdigit(words[i][0]) != 0 && numbers != nullptr) {
      numbers->push_back(std::stoll(words[i]));
    } else {
      numbers = &(workload.layers.empty() ? workload.fields : workload.layers.back())[words[i]];
    }
  }
  return workloads;
}

Model build(const Workload& workload) {
  ModelBuilder net;
  Value x = net.input(workload.fields.at("shape"));
  for (const Fields& layer : workload.layers) {
    const auto has = [&](const char* word) { return layer.count(word) > 0; };
    if (has("dense")) {
      x = net.dense(x, layer.at("units")[0]);
    } else if (has("conv")) {
      const int64_t size = layer.at("kernel")[0];
      x = net.conv(x, layer.at("filters")[0], size, has("same") ? size / 2 : 0);
    } else if (has("lstm")) {
      x = net.recurrent(x, "lstm", layer.at("units")[0], has("sequences"));
    } else if (has("batch_norm")) {
      x = net.batch_norm(x);
    } else if (has("pool") && layer.at("size")[0] == 2) {
      x = ModelBuilder::pool(x);
    } else if (has("flatten")) {
      x = ModelBuilder::flatten(x);
    } else {
      fail(ErrorKind::argument,
           {"The workload ", workload.name, " has a layer that is unknown here."});
    }
    if (has("relu")) x = ModelBuilder::relu(x);
  }
  return net.classifier(x);
}

double seconds_an_epoch(const Workload& workload, const Model& model, const Tensors& data) {
  const auto start = std::chrono::steady_clock::now();
  const int64_t epochs = workload.fields.at("epochs")[0];
  Training trainer(model, data, kAdam, workload.fields.at("batch_size")[0], 1, gpu());
  std::vector<int64_t> order(data[0].shape()[0]);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 generator(1);
  for (int64_t epoch = 0; epoch < epochs; ++epoch) {
    std::shuffle(order.begin(), order.end(), generator);
    trainer.start_epoch(borrow(order.data(), {DType::int64, {data[0].shape()[0]}}, {0}),
                        scalar(1e-3, DType::float64).tensor());
    trainer.advance(INFINITY, {});
    if (!std::isfinite(trainer.means()[0]))
      fail(ErrorKind::data, {"The workload ", workload.name, " diverged."});
  }
  for (const Tensor& weight : trainer.weights()) to_device(weight, cpu_device());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
         static_cast<double>(epochs);
}

}  // namespace

void run_benchmarks() {
  for (const Workload& workload : read_workloads()) {
    const Model model = build(workload);
    const auto classes = static_cast<int>(workload.layers.back().at("units")[0]);
    const Tensors data = labelled_data(model, workload.fields.at("rows")[0], classes);
    seconds_an_epoch(workload, model, data);  // compiles the kernels and starts the libraries
    std::printf("%s %.6f\n", workload.name.c_str(), seconds_an_epoch(workload, model, data));
  }
}

}  // namespace tnr::test
