#include "train/trainer.h"

#include <algorithm>
#include <chrono>

#include "core/denormals.h"
#include "device/devices.h"
#include "device/transfer.h"

namespace tnr {
namespace {

// Small batches make evaluation slow, and it needs no memory for gradients.
constexpr int64_t kEvaluationBatchFactor = 2;
constexpr size_t kMostPlans = 16;

// A handful of rows gives batch normalisation useless statistics, so they join the batch before.
int64_t most_rows_to_merge(const Model& model, int64_t batch_size) {
  const Values nodes = graph_of(model.outputs);
  const bool normalises = std::any_of(nodes.begin(), nodes.end(), [](const Value& value) {
    return is_made_by(value, "batch_norm");
  });
  return normalises ? std::max<int64_t>(1, batch_size / 4) : 0;
}

Tensors copies_on(Device& device, const Tensors& tensors) {
  Tensors copies;
  for (const Tensor& tensor : tensors)
    assign(tensor, copies.emplace_back(device.empty(tensor.type())));
  return copies;
}

}  // namespace

template <class Action>
void Trainer::advising_on_memory(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory || batch_size_ == 1) throw;
    Device& device = arena_->device();
    const int64_t needed = batch_bytes_;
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

Trainer::Trainer(const Model& model, const UpdateRule& rule, int64_t batch_size, int64_t seed,
                 std::shared_ptr<Arena> arena)
    : arena_(std::move(arena)),
      state_(model, rule, seed, arena_->device()),
      batch_size_(batch_size),
      most_rows_to_merge_(most_rows_to_merge(model, batch_size)) {
  if (batch_size < 1) fail(ErrorKind::argument, {"`batch_size` must be 1 or more."});
  // Before any data arrives, since that takes what memory is left.
  prepare(training_, batch_size_);
}

int64_t Trainer::steps_for(int64_t rows) const {
  if (rows <= batch_size_) return rows > 0 ? 1 : 0;
  return rows / batch_size_ + (rows % batch_size_ > most_rows_to_merge_ ? 1 : 0);
}

void Trainer::prepare(Programs& programs, int64_t rows) {
  if (programs.count(rows) > 0) return;
  const auto plan = &programs == &training_ ? plan_training_step : plan_evaluation_step;
  Program program = plan(state_, rows, arena_);
  batch_bytes_ = std::max(batch_bytes_, program.arena_bytes());
  advising_on_memory([&] { arena_->reserve(program.arena_bytes()); });
  programs.emplace(rows, std::move(program));
}

void Trainer::start(Pass pass, const Tensor& order) {
  pass_ = {};
  if (pass.steps == 0) return;
  count_observations(state_.model, pass.data->source());
  if (pass.programs->size() >= kMostPlans) pass.programs->clear();
  for (const int64_t step : {int64_t{0}, pass.steps - 1})
    prepare(*pass.programs, pass.first_row(step + 1) - pass.first_row(step));
  pass.order = pass.data->placed_order(order);
  arena_->device().fill(state_.totals, 0);
  pass_ = std::move(pass);
}

void Trainer::start_epoch(std::shared_ptr<const Dataset> data, const Tensor& order,
                          const Tensor& rates) {
  if (rates.count() == 0) fail(ErrorKind::argument, {"An epoch needs a learning rate."});
  rates_ = arena_->device().empty({state_.rate.dtype(), {rates.count()}});
  assign(queue_of(rates).reshape(rates, rates_.shape()), rates_);
  const int64_t rows = order.count();
  start({std::move(data), {}, &training_, rows, batch_size_, steps_for(rows)}, order);
}

void Trainer::start_evaluation(std::shared_ptr<const Dataset> data, const Tensor& order) {
  const int64_t rows = order.count();
  const int64_t batch_size = batch_size_ * kEvaluationBatchFactor;
  start({std::move(data), {}, &evaluation_, rows, batch_size, (rows + batch_size - 1) / batch_size},
        order);
}

void Trainer::take_step(const Poll& poll, Device& runner) {
  const int64_t step = pass_.steps_done;
  const int64_t first = pass_.first_row(step);
  Program& program = pass_.programs->at(pass_.first_row(step + 1) - first);
  runner.pace();
  if (poll) poll();
  if (pass_.programs == &training_ && step < rates_.count())
    runner.copy(*rates_.sliced(0, step, 1).reshaped({}), state_.rate);
  pass_.data->load(pass_.order, first, program, runner);
  if (pass_.programs == &training_) {
    without_denormals(poll, [&](const Poll& inner) { program.run(inner, runner); });
  } else {
    program.run(poll, runner);
  }
  ++pass_.steps_done;
}

void Trainer::advance(double seconds, const Poll& poll, Device& runner) {
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    advising_on_memory([&] { take_step(poll, runner); });
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() >= seconds)
      break;
  }
}

std::vector<double> Trainer::means() {
  if (pass_.steps_done == 0 || (arena_->device().is_asynchronous() && !is_done())) return {};
  std::vector<double> means(state_.totals.count());
  assign(state_.totals, borrow(means.data(), state_.totals.type(), {0}));
  for (double& total : means) total /= static_cast<double>(pass_.first_row(pass_.steps_done));
  return means;
}

Tensors Trainer::weights() { return copies_on(arena_->device(), state_.model.values); }

Tensors Trainer::snapshot() { return copies_on(cpu_device(), state_.carried()); }

void Trainer::restore(const Tensors& snapshot) {
  const Tensors carried = state_.carried();
  const auto alike = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape();
  };
  if (!std::equal(carried.begin(), carried.end(), snapshot.begin(), snapshot.end(), alike)) {
    fail(ErrorKind::format,
         {"The saved state belongs to another network or optimizer.\n", "Start the fit afresh."});
  }
  for (size_t i = 0; i < carried.size(); ++i) assign(snapshot[i], carried[i]);
}

}  // namespace tnr
