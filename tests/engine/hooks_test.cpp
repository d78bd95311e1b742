#include <gtest/gtest.h>

#include "graph/recorder.h"
#include "ranks.h"
#include "train/ensemble.h"

namespace tnr::test {
namespace {

using Log = std::vector<std::string>;
constexpr tnr_optimizer_params kPlainSteps{TNR_OPTIMIZER_SGD, 0, 0, 0, 0, 0};

// Logs its calls, and multiplies the gradients when it finishes.
struct Spy {
  std::shared_ptr<tnr_hook> hook(int64_t bucket_bytes = 1) {
    auto made = std::make_shared<tnr_hook>();
    made->closure = this;
    made->bucket_bytes = bucket_bytes;
    made->ready = [](void* closure, const tnr_buffer* bucket, tnr_message*) {
      Spy& spy = *static_cast<Spy*>(closure);
      std::string names;
      for (int i = 0; i < bucket->part_count; ++i) names += bucket->parts[i].name;
      spy.log.push_back(names);
      spy.buckets.push_back(*bucket);
      return TNR_OK;
    };
    made->finish = [](void* closure, tnr_message* message) {
      Spy& spy = *static_cast<Spy*>(closure);
      std::strcpy(message->text, "Out of luck.");
      if (spy.status != TNR_OK) return spy.status;
      spy.log.push_back("finish " + std::to_string(spy.buckets.at(0).member));
      for (const tnr_buffer& bucket : spy.buckets)
        assign((Value(view_of(bucket)) * spy.factor).tensor(), view_of(bucket));
      spy.buckets.clear();
      return TNR_OK;
    };
    made->abandon = [](void* closure) {
      static_cast<Spy*>(closure)->log.emplace_back("abandon");
      static_cast<Spy*>(closure)->buckets.clear();
    };
    return made;
  }

  Log& log;
  double factor = 1;
  tnr_status status = TNR_OK;
  std::vector<tnr_buffer> buckets{};
};

// Its weight "x" is never used.
Model two_layers() {
  ModelBuilder net;
  net.weight({2}, 1, 1);
  return net.classifier(net.dense(ModelBuilder::relu(net.dense(net.input({4}), 5)), 3));
}

Hooks named(std::vector<std::shared_ptr<const tnr_hook>> list) {
  return {std::move(list), {"x", "A", "a", "B", "b"}, 0};
}

Trainer& started(Trainer& trainer, const Model& model, double rate,
                 const std::optional<Shares>& shares = {}) {
  trainer.start_epoch(std::make_shared<Dataset>(labelled_data(model, 8), cpu_device()),
                      positions(1, 0, 8).tensor(), scalar(rate, DType::float64).tensor(), shares);
  return trainer;
}

Trainer trainer_of(const Model& model, const UpdateRule& rule, const Hooks& hooks) {
  return {model, rule, 8, 1, std::make_shared<Arena>(cpu_device()), hooks};
}

std::vector<double> after_a_step(const Model& model, const Hooks& hooks, double rate,
                                 double clip = INFINITY) {
  Trainer trainer = trainer_of(model, {kPlainSteps, clip}, hooks);
  started(trainer, model, rate).advance(INFINITY, {});
  std::vector<double> all;
  for (const Tensor& weight : trainer.weights()) all = joined(all, numbers(weight));
  return all;
}

TEST(HostCalls, AllHappenInOrderBetweenTheKernels) {
  Recorder recorder(std::make_shared<Arena>(cpu_device()));
  std::vector<double> seen;
  const Value x(recorder.input({DType::float32, {2, 2}}, {0, 1}));
  const HostCall look = on_host_memory([&](const Tensors& inputs, const Tensors& outputs) {
    seen.push_back(static_cast<const float*>(inputs[0].data())[1]);
    for (const Tensor& output : outputs) cpu_device().fill(output, 10);
  });
  recorder.call_host({(x + 1).tensor()}, {}, look);
  const Tensor made = recorder.empty(x.type(), {1, 0});
  recorder.call_host({transpose(x * 2).tensor()}, {made}, look);
  Program program = recorder.finish({(Value(made) + x).tensor()});
  assign(tensor_of({1, 2, 3, 4}, x.type()), program.input(0));
  program.run({});
  EXPECT_EQ(seen, (std::vector<double>{3, 6}));
  EXPECT_EQ(numbers(program.output(0)), (std::vector<double>{11, 12, 13, 14}));
}

TEST(Hooks, ThatOnlyLookChangeNothing) {
  Log log;
  Spy spy{log};
  const Model model = image_classifier();
  EXPECT_EQ(after_a_step(model, named({spy.hook(0)}), 0.1), after_a_step(model, {}, 0.1));
  EXPECT_EQ(log.size(), 2U);
}

TEST(Hooks, TakeTurnsWithTheLastLayersFirst) {
  Log log;
  Spy doubles{log, 2};
  Spy quadruples{log, 4};
  const Model model = two_layers();
  EXPECT_EQ(after_a_step(model, named({doubles.hook(), quadruples.hook()}), 0.125),
            after_a_step(model, {}, 1));
  const Log each{"b", "B", "a", "A", "x", "finish 0"};
  EXPECT_EQ(log, joined(each, each));
}

TEST(Hooks, GetBucketsWhileTheBackwardPassGoesOn) {
  const Model model = image_classifier();
  const Split split{{4, 4}};
  const Trained rank = Ranks(model, labelled_data(model, 8), {kAdam}, split).train()[0];
  // The norm's statistics, the dense layer, the norm's backward sums, the rest, and the totals.
  const std::vector<int64_t> step(rank.calls.begin(), rank.calls.begin() + 5);
  EXPECT_EQ(step, (std::vector<int64_t>{-12, 3 + 108, -8, 4 + 4 + 4 + 72, -1}));
}

TEST(Hooks, ComeBeforeClipping) {
  Log log;
  Spy spy{log, 1024};
  const Model model = two_layers();
  EXPECT_EQ(after_a_step(model, named({spy.hook()}), 1, 0.01), after_a_step(model, {}, 1, 0.01));
}

TEST(Hooks, AFailureAbandonsTheStepAndEndsASharedPass) {
  Log log;
  Spy spy{log, 1, TNR_ERROR_MEMORY};
  const auto hook = spy.hook(0);
  hook->sum = [](void*, const tnr_buffer*, tnr_message*) { return TNR_OK; };
  const Model model = two_layers();
  Trainer trainer = trainer_of(model, {kAdam}, named({hook}));
  EXPECT_THROW(started(trainer, model, 1, Shares{{8, 0, 16}}).advance(1, {}), Error);
  spy.status = TNR_OK;
  EXPECT_THROW(trainer.advance(1, {}), Error);
  EXPECT_EQ(log, (Log{"bBaAx", "abandon"}));
  EXPECT_EQ(numbers(trainer.weights()[1]), numbers(model.values[1]));
  EXPECT_THROW(trainer_of(model, {kAdam}, named({hook, hook})), Error);
}

TEST(Hooks, MembersStepInAnOrderThatIgnoresTheClock) {
  const Model model = two_layers();
  for (const double seconds : {0.0, 100.0}) {
    Log log;
    Spy spy{log};
    Ensemble ensemble({model, model}, {kAdam}, 2, {0, 1}, cpu_device(), named({spy.hook(0)}));
    ensemble.start_epoch(labelled_data(model, 6), {{0, 1, 2, 3, 4, 5}, {0, 1, 2}},
                         scalar(0.01, DType::float64).tensor());
    while (!ensemble.is_done()) ensemble.advance(seconds, {});
    log.erase(std::remove(log.begin(), log.end(), "bBaAx"), log.end());
    EXPECT_EQ(log, (Log{"finish 0", "finish 1", "finish 0", "finish 1", "finish 0"}));
  }
}

}  // namespace
}  // namespace tnr::test
