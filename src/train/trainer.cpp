#include "train/trainer.h"

#include <algorithm>
#include <chrono>

#include "device/transfer.h"
#include "ops/functions.h"

namespace tnr {
namespace {

// Small batches make evaluation slow, and it needs no memory for gradients.
constexpr int64_t kEvaluationBatchFactor = 2;

int64_t checked_rows(const Model& model, const Tensors& data, int64_t batch_size) {
  const int64_t rows = count_observations(model, data);
  if (rows == 0) fail(ErrorKind::data, {"There are no rows to train on."});
  if (batch_size < 1) fail(ErrorKind::argument, {"`batch_size` must be 1 or more."});
  return rows;
}

// A handful of rows gives batch normalisation useless statistics, so they join the batch before.
int64_t count_steps(const Model& model, int64_t rows, int64_t batch_size) {
  const Values nodes = graph_of(model.outputs);
  const bool normalises = std::any_of(nodes.begin(), nodes.end(), [](const Value& value) {
    return is_made_by(value, "batch_norm");
  });
  const int64_t most_to_merge = normalises ? std::max<int64_t>(1, batch_size / 4) : 0;
  return rows / batch_size + (rows % batch_size > most_to_merge ? 1 : 0);
}

std::vector<double> to_host(const Tensor& vector) {
  std::vector<double> numbers(vector.count());
  assign(vector, borrow(numbers.data(), {DType::float64, vector.shape()}, {0}));
  return numbers;
}

}  // namespace

template <class Action>
void Trainer::advising_on_memory(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory || batch_size_ == 1) throw;
    Device& device = arena_->device();
    const int64_t needed = programs_.at(first_row(1)).arena_bytes();
    int64_t suggested = batch_size_ / 4;
    std::string room = "does not have that free";
    if (device.stages_uploads()) {
      const auto available = static_cast<double>(device.option("free_bytes"));
      // Batches on their way to the device, and the libraries' workspaces, need room too.
      const double share = std::min(available / 6 / static_cast<double>(needed), 0.25);
      suggested = static_cast<int64_t>(share * static_cast<double>(batch_size_));
      room = "has only " + describe_bytes(available) + " left";
    }
    fail(ErrorKind::memory,
         {"A batch of ", batch_size_, " rows needs at least ",
          describe_bytes(static_cast<double>(needed)), ", and \"", device.name(), "\" ", room,
          ".\nTry `batch_size = ", std::max<int64_t>(suggested, 1), "`, or a smaller network."});
  }
}

Trainer::Trainer(const Model& model, const Tensors& data, const tnr_optimizer_params& optimizer,
                 int64_t batch_size, int64_t seed, Device& device)
    : arena_(std::make_shared<Arena>(device)),
      state_(model, optimizer, seed, device),
      rows_(checked_rows(model, data, batch_size)),
      batch_size_(std::min(batch_size, rows_)),
      steps_per_epoch_(count_steps(model, rows_, batch_size_)),
      steps_done_(steps_per_epoch_),
      evaluator_(state_.model, arena_, Predictor::Weights::changing) {
  int64_t bytes = 0;
  for (const int64_t step : {int64_t{0}, steps_per_epoch_ - 1}) {
    const int64_t rows = first_row(step + 1) - first_row(step);
    if (programs_.count(rows) == 0)
      programs_.emplace(rows, plan_training_step(state_, rows, arena_));
    bytes = std::max(bytes, programs_.at(rows).arena_bytes());
  }
  advising_on_memory([&] { arena_->reserve(bytes); });
  feed_.emplace(data, device);
}

int64_t Trainer::first_row(int64_t step) const {
  return step < steps_per_epoch_ ? step * batch_size_ : rows_;
}

void Trainer::start_epoch(const Tensor& order, const Tensor& rates) {
  if (rates.count() != 1 && rates.count() != steps_per_epoch_) {
    fail(ErrorKind::argument,
         {"An epoch needs 1 or ", steps_per_epoch_, " learning rates, not ", rates.count(), "."});
  }
  Device& device = arena_->device();
  feed_->set_order(order);
  rates_ = device.empty({state_.rate.dtype(), {rates.count()}});
  assign(queue_of(rates).reshape(rates, rates_.shape()), rates_);
  device.fill(state_.totals, 0);
  steps_done_ = 0;
}

void Trainer::take_step(const Poll& poll) {
  Device& device = arena_->device();
  const int64_t first = first_row(steps_done_);
  Program& program = programs_.at(first_row(steps_done_ + 1) - first);
  device.pace();
  if (poll) poll();
  if (steps_done_ < rates_.count())
    device.copy(*rates_.sliced(0, steps_done_, 1).reshaped({}), state_.rate);
  feed_->load(first, program);
  program.run(poll);
  ++steps_done_;
}

void Trainer::advance(double seconds, const Poll& poll) {
  const auto start = std::chrono::steady_clock::now();
  while (steps_done_ < steps_per_epoch_) {
    advising_on_memory([&] { take_step(poll); });
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() >= seconds)
      break;
  }
}

std::vector<double> Trainer::means() {
  if (arena_->device().is_asynchronous() && steps_done_ < steps_per_epoch_) return {};
  std::vector<double> means = to_host(state_.totals);
  for (double& total : means) total /= static_cast<double>(first_row(steps_done_));
  return means;
}

std::vector<double> Trainer::evaluate(const Tensors& data, const Poll& poll) {
  std::vector<double> means;
  for (const Tensor& output :
       evaluator_.predict(data, batch_size_ * kEvaluationBatchFactor, poll)) {
    const Value numbers = cast(reshape(Value(output), {output.count()}), DType::float64);
    means.push_back(to_host(mean(numbers, {0}).tensor())[0]);
  }
  return means;
}

Tensors Trainer::weights() {
  Tensors copies;
  for (const Tensor& value : state_.model.values)
    copies.push_back(arena_->device().clone(value, row_major(value.rank())));
  return copies;
}

}  // namespace tnr
