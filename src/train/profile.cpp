#include "train/profile.h"

#include <algorithm>
#include <chrono>

#include "core/denormals.h"
#include "device/transfer.h"
#include "train/kernel_work.h"
#include "train/predictor.h"

namespace tnr {
namespace {

using Calls = std::vector<tnr_call>;
using Profiles = std::vector<CallProfile>;

constexpr size_t kMostRuns = 200;

// The addresses that a view reaches, and how many distinct elements it has among them.
struct Span {
  explicit Span(const tnr_view& view) : first(reinterpret_cast<intptr_t>(view.data)), last(first) {
    const int64_t size = bytes_of({static_cast<DType>(view.dtype), {}});
    for (int axis = 0; axis < view.rank; ++axis) {
      const int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * size;
      (reach < 0 ? first : last) += reach;
      if (reach != 0) count *= view.shape[axis];
    }
  }
  bool meets(const Span& other) const { return first <= other.last && other.first <= last; }

  intptr_t first, last;
  int64_t count = 1;
};

// The first of `tensors` that one of the views lies in, or -1.
int find_among(const Tensors& tensors, const tnr_view* views, int count) {
  for (int i = 0; i < count; ++i) {
    for (size_t j = 0; j < tensors.size(); ++j) {
      if (Span(views[i]).meets(Span(tensors[j].view()))) return static_cast<int>(j);
    }
  }
  return -1;
}

// The calls that wrote what this one reads. Memory is reused, so they are the latest to fill it.
std::vector<size_t> sources_of(const Calls& calls, size_t reader) {
  std::vector<size_t> sources;
  for (int input = 0; input < calls[reader].input_count; ++input) {
    const Span read(calls[reader].inputs[input]);
    int64_t unexplained = read.count;
    for (size_t writer = reader; writer-- > 0 && unexplained > 0;) {
      for (int output = 0; output < calls[writer].output_count; ++output) {
        const Span written(calls[writer].outputs[output]);
        if (!written.meets(read)) continue;
        sources.push_back(writer);
        if (calls[writer].kernel != TNR_KERNEL_SCATTER) unexplained -= written.count;
      }
    }
  }
  return sources;
}

// Of the weights that one call updates together, the one whose gradient `source` gives, or -1.
int weight_fed_by(const tnr_call& source, const tnr_call& updates, const Tensors& weights) {
  const int count = updates.input_count / 3;
  for (ptrdiff_t i = 0; i < count; ++i) {
    const Span gradient(updates.inputs[3 * i]);
    const auto gives = [&](const tnr_view& output) { return Span(output).meets(gradient); };
    if (std::any_of(source.outputs, source.outputs + source.output_count, gives))
      return find_among(weights, updates.outputs + i * (updates.output_count / count), 1);
  }
  return -1;
}

// The forward pass is what the loss depends on, and the backward pass what else the optimizer does.
void find_passes(const TrainingState& state, const Calls& calls, Profiles& profiles) {
  for (CallProfile& profile : profiles) profile.pass = "update";
  for (size_t i = calls.size(); i-- > 0;) {
    CallProfile& profile = profiles[i];
    const tnr_call& call = calls[i];
    if (find_among({state.totals}, call.outputs, call.output_count) == 0) profile.pass = "forward";
    const int changed = find_among(state.model.values, call.outputs, call.output_count);
    const bool is_joint = call.kernel == TNR_KERNEL_OPTIMIZER_STEPS;
    if (changed >= 0 && !is_joint) profile.weight = changed;
    const bool learns = changed >= 0 && !state.moments[changed].empty();
    const bool optimizes = learns || profile.work == "optimizer";
    for (const size_t source : sources_of(calls, i)) {
      CallProfile& earlier = profiles[source];
      if (profile.pass == "forward") earlier.pass = "forward";
      if (earlier.pass == "forward" || (profile.pass == "update" && !optimizes)) continue;
      earlier.pass = "backward";
      // A weight's gradient may be copied or added up on its way to the optimizer.
      const bool hands_on = optimizes || call.kernel == TNR_KERNEL_COPY;
      if (!hands_on || earlier.weight >= 0) continue;
      earlier.weight =
          is_joint ? weight_fed_by(calls[source], call, state.model.values) : profile.weight;
    }
  }
}

Profiles describe_calls(const Calls& calls, const Tensors& weights) {
  Profiles profiles(calls.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    profiles[i].work = work_of(calls[i]);
    profiles[i].operations = operations_of(calls[i]);
    profiles[i].weight = find_among(weights, calls[i].inputs, calls[i].input_count);
    // A weight may be rearranged before its use.
    for (const size_t source : sources_of(calls, i)) {
      if (profiles[i].weight < 0 && calls[source].input_count == 1)
        profiles[i].weight = find_among(weights, calls[source].inputs, 1);
    }
  }
  return profiles;
}

void time_calls(Program& program, Device& device, const Tensors& batch, double seconds,
                const Poll& poll, Profiles& profiles) {
  using Clock = std::chrono::steady_clock;
  const auto since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  const Calls calls = program.calls();
  std::vector<std::vector<double>> times(calls.size());
  const auto began = Clock::now();
  for (size_t run = 0; run < 2 || (run < kMostRuns && since(began) < seconds); ++run) {
    for (size_t i = 0; i < batch.size(); ++i) assign(batch[i], program.input(i));
    device.synchronize();
    for (size_t i = 0; i < calls.size(); ++i) {
      if (poll) poll();
      program.call_host_before(i);
      const FlushDenormals as_in_training;
      const auto start = Clock::now();
      device.run(calls[i]);
      device.synchronize();
      if (run > 0) times[i].push_back(since(start));  // the first run warms up
    }
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    std::sort(times[i].begin(), times[i].end());
    profiles[i].seconds = times[i][times[i].size() / 2];
  }
}

}  // namespace

Profiles profile_training(const TrainingState& state, const Tensors& batch, double seconds,
                          const Poll& poll) {
  Device& device = device_of(state.key);
  Program program = plan_training_step(state, count_observations(state.model, batch),
                                       std::make_shared<Arena>(device));
  const Calls calls = program.calls();
  Profiles profiles = describe_calls(calls, state.model.values);
  find_passes(state, calls, profiles);
  time_calls(program, device, batch, seconds, poll, profiles);
  return profiles;
}

Profiles profile_prediction(const Model& model, Device& device, const Tensors& batch,
                            double seconds, const Poll& poll) {
  Predictor predictor(model, device);
  Program& program = predictor.program_for(count_observations(model, batch));
  Profiles profiles = describe_calls(program.calls(), predictor.weights());
  time_calls(program, device, batch, seconds, poll, profiles);
  return profiles;
}

}  // namespace tnr
