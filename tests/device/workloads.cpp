#include "workloads.h"

#include <cctype>
#include <chrono>
#include <fstream>
#include <iterator>
#include <sstream>

#include "../engine/networks.h"
#include "harness.h"

namespace tnr::test {
namespace {

// The GPU's machine may have no JSON library, and the order of the words tells the structure.
std::vector<std::string> words_in(const char* path) {
  std::ifstream file(path);
  if (!file) fail(ErrorKind::argument, {"There is no ", path, " below this folder."});
  std::string text{std::istreambuf_iterator<char>(file), {}};
  for (char& letter : text) {
    if (std::isalnum(letter) == 0 && letter != '_' && letter != '.') letter = ' ';
  }
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

// number_features() and the learned scale of R's table_features().
Value table_features(ModelBuilder& net, Value x) {
  const int64_t count = x.shape().back();
  x = apply_op("minimum", {x, scalar(1e6, x.dtype())});
  x = apply_op("maximum", {x, scalar(-1e6, x.dtype())});
  x = x / sqrt(x * x / 9 + 1);
  const Value waves =
      apply_op("periodic", {x, net.weight({count, 16}, -3, 3), net.weight({count, 16}, -3, 3),
                            net.weight({count, 16, 3}, -0.15, 0.15)});
  return concat({x, reshape(waves, {-1, 3 * count})}, 1) * net.weight({1, 4 * count}, 1, 1);
}

Value convolution(ModelBuilder& net, const Value& x, const Fields& layer) {
  const int64_t size = layer.count("kernel"), stride = layer.count("stride");
  const int64_t filters = layer.count("filters"), groups = layer.count("groups");
  const int64_t channels = x.shape().back() / groups;
  // For square images that the stride divides. The odd position goes after, as in tnr_conv().
  const int64_t padding = layer.has("same") ? size - stride : 0;
  const double spread = 1 / std::sqrt(size * size * channels);
  return apply_op("conv",
                  {x, net.weight({size, size, channels, filters}, -spread, spread),
                   net.weight({filters}, 0, 0)},
                  {{"stride", Dims{stride, stride}},
                   {"groups", groups},
                   {"before", Dims::filled(2, padding / 2)},
                   {"after", Dims::filled(2, padding - padding / 2)}});
}

Value encoder(ModelBuilder& net, Value x, const Fields& layer) {
  const int64_t features = x.shape().back();
  const auto add_and_normalize = [&](const Value& change) {
    x = apply_op("layer_norm",
                 {x + change, net.weight({features}, 1, 1), net.weight({features}, 0, 0)});
  };
  const Value mixed = apply_op(
      "attention", {net.dense(x, features), net.dense(x, features), net.dense(x, features)},
      {{"heads", layer.count("heads")}});
  add_and_normalize(net.dense(mixed, features));
  add_and_normalize(net.dense(apply_op("gelu", {net.dense(x, layer.count("units"))}), features));
  return x;
}

Value add_layer(ModelBuilder& net, const Value& x, const Fields& layer) {
  if (layer.has("dense")) return net.dense(x, layer.count("units"));
  if (layer.has("conv")) return convolution(net, x, layer);
  if (layer.has("lstm")) return net.recurrent(x, "lstm", layer.count("units"));
  if (layer.has("batch_norm")) return net.batch_norm(x);
  if (layer.has("pool") && layer.count("size") == 2) return ModelBuilder::pool(x);
  if (layer.has("global_pool"))
    return apply_op("mean", {x}, {{"axes", x.rank() == 3 ? Dims{1} : Dims{1, 2}}});
  if (layer.has("flatten")) return ModelBuilder::flatten(x);
  if (layer.has("dropout"))
    return apply_op("dropout", {x}, {{"rate", layer.numbers.at("rate").at(0)}});
  if (layer.has("table_features")) return table_features(net, x);
  if (layer.has("encoder")) return encoder(net, x, layer);
  fail(ErrorKind::argument, {"A workload has a layer that tests/device/workloads.cpp lacks."});
}

Model model_of(const Workload& workload) {
  ModelBuilder net;
  Shape shape;
  for (const double extent : workload.fields.numbers.at("shape"))
    shape.push_back(static_cast<int64_t>(extent));
  Value x = net.input(shape);
  for (const Fields& layer : workload.layers) {
    x = add_layer(net, x, layer);
    for (const char* activation : {"relu", "silu"}) {
      if (layer.has(activation)) x = apply_op(activation, {x});
    }
  }
  return net.classifier(x);
}

void cap(Fields& fields, const char* word, double most) {
  if (!fields.has(word)) return;
  for (double& number : fields.numbers[word]) number = std::min(number, most);
}

}  // namespace

bool Workload::has_layer(const std::string& word) const {
  return std::any_of(layers.begin(), layers.end(),
                     [&](const Fields& layer) { return layer.has(word); });
}

Workload Workload::for_this_device() const {
  Workload sized = *this;
  if (!on_stand_in()) return sized;
  cap(sized.fields, "rows", 8);
  cap(sized.fields, "batch_size", 4);
  cap(sized.fields, "members", 2);
  cap(sized.fields, "shape", has_layer("conv") ? 16 : 4);
  for (Fields& layer : sized.layers) {
    for (const char* word : {"filters", "groups", "heads"}) cap(layer, word, 2);
    cap(layer, "units", 8);
  }
  return sized;
}

std::vector<Workload> read_workloads() {
  std::vector<Workload> workloads;
  for (const char* path : {"bench/workloads.json", "bench/workloads-gpu.json"}) {
    const std::vector<std::string> words = words_in(path);
    std::vector<double>* numbers = nullptr;
    for (size_t i = 0; i < words.size(); ++i) {
      if (i + 1 < words.size() && words[i + 1] == "rows") workloads.push_back({words[i], {}, {}});
      Workload& workload = workloads.at(workloads.size() - 1);
      if (words[i] == "kind") workload.layers.emplace_back();
      Fields& fields = workload.layers.empty() ? workload.fields : workload.layers.back();
      if (std::isdigit(words[i][0]) != 0 && numbers != nullptr) {
        numbers->push_back(std::stod(words[i]));
      } else {
        numbers = &fields.numbers[words[i]];
      }
    }
  }
  return workloads;
}

WorkloadFit::WorkloadFit(const Workload& workload, Device& device)
    : model(model_of(workload)),
      data(labelled_data(model, workload.fields.count("rows"),
                         static_cast<int>(workload.layers.back().count("units")))),
      batch_size(workload.fields.count("batch_size")),
      members(workload.fields.count("members")),
      ensemble_(std::vector(members, model), {kAdam}, batch_size, std::vector<int64_t>(members, 1),
                device) {}

double WorkloadFit::train(int64_t steps) {
  std::mt19937 generator(1);
  Orders orders(members, std::vector<int64_t>(steps * batch_size));
  for (std::vector<int64_t>& order : orders) {
    for (int64_t& row : order) row = static_cast<int64_t>(generator()) % data[0].shape()[0];
  }
  ensemble_.start_epoch(data, orders, scalar(1e-4, DType::float64).tensor());
  const auto start = std::chrono::steady_clock::now();
  ensemble_.advance(INFINITY, {});
  ensemble_.means();  // waits for the device
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Tensor WorkloadFit::losses() {
  std::vector<double> values;
  for (const std::vector<double>& means : ensemble_.means()) values.push_back(means.at(0));
  return tensor_of(values, {DType::float64, {members}});
}

}  // namespace tnr::test
