// A small convolutional classifier and data for it, for tests of training.
#ifndef TNR_TESTS_ENGINE_NETWORKS_H
#define TNR_TESTS_ENGINE_NETWORKS_H

#include "ops/functions.h"
#include "train/trainer.h"
#include "values.h"

namespace tnr::test {

constexpr tnr_optimizer_params kAdam{TNR_OPTIMIZER_ADAM, 0.9, 0.999, 1e-8, 0, 0};

// Collects a model's leaves as its layers are made.
class ModelBuilder {
 public:
  Value input(const Shape& shape, DType dtype = DType::float32) {
    return model_.inputs.emplace_back(apply_op("input", {}, {{"shape", shape}, {"dtype", dtype}}));
  }

  Value weight(const Shape& shape, double low, double high, bool trainable = true) {
    model_.values.push_back(noise(shape, model_.values.size(), DType::float32, low, high).tensor());
    return model_.weights.emplace_back(
        apply_op("weight", {}, {{"shape", shape}, {"trainable", trainable}}));
  }

  Value dense(const Value& x, int64_t units) {
    const double spread = 1 / std::sqrt(x.shape().back());
    return apply_op("linear",
                    {x, weight({x.shape().back(), units}, -spread, spread), weight({units}, 0, 0)});
  }

  Value conv(const Value& x, int64_t filters, int64_t size, int64_t padding) {
    const double spread = 1 / std::sqrt(size * size * x.shape().back());
    const Value weights = weight({size, size, x.shape().back(), filters}, -spread, spread);
    return apply_op("conv", {x, weights, weight({filters}, 0, 0)},
                    {{"before", Dims{padding, padding}}, {"after", Dims{padding, padding}}});
  }

  Value batch_norm(const Value& x) {
    const Shape channels{x.shape().back()};
    return apply_op("batch_norm", {x, weight(channels, 1, 1), weight(channels, 0, 0),
                                   weight(channels, 0, 0, false), weight(channels, 1, 1, false)});
  }

  Value recurrent(const Value& x, const std::string& cell, int64_t units, bool sequences = false) {
    const double spread = 1 / std::sqrt(units);
    const int64_t sums = units * (cell == "lstm" ? 4 : cell == "gru" ? 3 : 1);
    return apply_op("recurrent_layer",
                    {x, weight({x.shape().back(), sums}, -spread, spread),
                     weight({units, sums}, -spread, spread), weight({sums}, -spread, spread),
                     weight({sums}, -spread, spread)},
                    {{"cell", cell}, {"sequences", sequences}});
  }

  static Value relu(const Value& x) { return apply_op("relu", {x}); }
  static Value pool(const Value& x) {
    return apply_op("max_pool", {x}, {{"size", Dims{2, 2}}, {"stride", Dims{2, 2}}});
  }
  static Value flatten(const Value& x) {
    return reshape(x, {-1, x.shape().range(1, x.rank()).count()});
  }

  Model classifier(const Value& scores) {
    model_.outputs = {apply_op("cross_entropy", {scores, input({}, DType::int32)})};
    return model_;
  }

 private:
  Model model_;
};

inline Model image_classifier() {
  ModelBuilder net;
  Value x = ModelBuilder::relu(net.conv(net.input({6, 6, 2}), 4, 3, 1));
  x = ModelBuilder::pool(ModelBuilder::relu(net.batch_norm(x)));
  x = apply_op("dropout", {ModelBuilder::flatten(x)}, {{"rate", 0.1}});
  return net.classifier(net.dense(x, 3));
}

// Noise, whose brightness gives the class away.
inline Tensors labelled_data(const Model& model, int64_t rows, int classes = 3) {
  const Value labels = noise({rows}, 11, DType::int32, 0, classes);
  return {(noise(model.inputs[0].shape().with(0, rows), 12) + labels).tensor(), labels.tensor()};
}

// A trainer of one data set.
class Training : public Trainer {
 public:
  Training(const Model& model, const Tensors& data, const tnr_optimizer_params& optimizer,
           int64_t batch_size, int64_t seed, Device& device)
      : Trainer(model, {optimizer}, batch_size, seed, std::make_shared<Arena>(device)),
        device_(device),
        data_(std::make_shared<Dataset>(data, device)) {}

  void start_epoch(const Tensor& order, const Tensor& rates) {
    Trainer::start_epoch(data_, order, rates);
  }

  std::vector<double> evaluate(const Tensors& data, const Poll& poll) {
    start_evaluation(std::make_shared<Dataset>(data, device_),
                     positions(1, 0, data[0].shape()[0]).tensor());
    advance(INFINITY, poll);
    return means();
  }

 private:
  Device& device_;
  std::shared_ptr<const Dataset> data_;
};

// The mean loss of an epoch in the data's own order.
inline double train_epoch(Training& trainer, int64_t rows, double rate, const Poll& poll = {}) {
  trainer.start_epoch(positions(1, 0, rows).tensor(), scalar(rate, DType::float64).tensor());
  trainer.advance(INFINITY, poll);
  return trainer.means()[0];
}

}  // namespace tnr::test

#endif
