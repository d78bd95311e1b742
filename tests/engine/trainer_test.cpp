#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

#include "core/interruption.h"
#include "cpu/cpu_backend.h"
#include "networks.h"
#include "train/ensemble.h"

namespace tnr::test {
namespace {

constexpr int64_t kRows = 45;

// The CPU without its fused kernels, so that every decomposition runs.
Device& plain_device() {
  static const tnr_backend backend = [] {
    tnr_backend plain = *cpu::backend();
    plain.accepts = [](tnr_context*, const tnr_call*) { return 0; };
    return plain;
  }();
  static Device& device = open_device(backend, 0, "plain");
  return device;
}

TEST(Trainer, LearnsAndKeepsItsMemory) {
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, kRows);
  const int64_t before = cpu_device().live_bytes();
  {
    Training trainer(model, data, kAdam, 16, 1, cpu_device());
    const double first = train_epoch(trainer, kRows, 0.02);
    const int64_t planned = cpu_device().live_bytes();
    for (int epoch = 0; epoch < 30; ++epoch) train_epoch(trainer, kRows, 0.02);
    EXPECT_EQ(cpu_device().live_bytes(), planned);
    EXPECT_LT(trainer.evaluate(data, {})[0], first / 5);
  }
  EXPECT_EQ(cpu_device().live_bytes(), before);
}

TEST(Trainer, DecompositionsMatchFusedKernels) {
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, kRows);
  const std::vector<tnr_optimizer_params> optimizers{{TNR_OPTIMIZER_ADAM, 0.9, 0.999, 1e-6, 0, 0.1},
                                                     {TNR_OPTIMIZER_RMSPROP, 0, 0.9, 1e-6, 0.01, 0},
                                                     {TNR_OPTIMIZER_SGD, 0.9, 0, 0, 0.01, 0},
                                                     {TNR_OPTIMIZER_SGD, 0, 0, 0, 0, 0}};
  for (const tnr_optimizer_params& optimizer : optimizers) {
    Training fused(model, data, optimizer, 16, 1, cpu_device());
    Training plain(model, data, optimizer, 16, 1, plain_device());
    for (int epoch = 0; epoch < 3; ++epoch) {
      EXPECT_NEAR(train_epoch(plain, kRows, 0.005), train_epoch(fused, kRows, 0.005), 1e-4);
    }
    EXPECT_NEAR(plain.evaluate(data, {})[0], fused.evaluate(data, {})[0], 1e-4);
  }
}

TEST(Trainer, AnInterruptedEpochResumesToTheSameWeights) {
  const int64_t rows = 2048;  // enough for polls within a step
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, rows);
  Training whole(model, data, kAdam, 1024, 1, cpu_device());
  int polls = 0;
  train_epoch(whole, rows, 0.01, [&] { ++polls; });
  ASSERT_GT(polls, 10);

  Training broken(model, data, kAdam, 1024, 1, cpu_device());
  const Poll interrupt = [&] {
    if (--polls == 0) throw std::runtime_error("interrupt");
  };
  EXPECT_THROW(train_epoch(broken, rows, 0.01, interrupt), std::runtime_error);
  EXPECT_EQ(broken.steps_done(), 1);
  broken.advance(INFINITY, {});
  for (size_t i = 0; i < model.weights.size(); ++i) {
    EXPECT_EQ(numbers(broken.weights()[i]), numbers(whole.weights()[i]));
  }
}

TEST(Trainer, AnInterruptWithinAnyKernelLeavesWholeSteps) {
  static std::atomic<int> countdown;
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, 16);
  Training whole(model, data, kAdam, 8, 1, cpu_device());
  train_epoch(whole, 16, 0.01);

  const InterruptWatch watch([] { return --countdown == 0; });
  countdown = 1;
  interruption_point();
  std::this_thread::sleep_for(std::chrono::milliseconds(250));  // the interrupt's grace
  int interrupts = 0;
  for (int point = 1; countdown <= 0; point += 3) {
    Training broken(model, data, kAdam, 8, 1, cpu_device());
    bool started = false;
    try {
      train_epoch(broken, 16, 0.01, [&] {
        if (!std::exchange(started, true)) countdown = point;
      });
    } catch (const Error&) {
      ++interrupts;
      broken.advance(INFINITY, {});
    }
    const DeferInterrupts while_reading;
    const int left = countdown;
    for (size_t i = 0; i < model.weights.size(); ++i) {
      ASSERT_EQ(numbers(broken.weights()[i]), numbers(whole.weights()[i])) << point;
    }
    countdown = left;
  }
  EXPECT_GT(interrupts, 10);
}

bool keeps_denormals() {
  const volatile float smallest = std::numeric_limits<float>::min();
  const volatile float half = smallest / 2;
  return half * 2 == smallest;
}

TEST(Trainer, FlushesDenormalsOnlyInsideItsKernels) {
  static bool flushed;
  static const tnr_backend backend = [] {
    tnr_backend watched = *cpu::backend();
    watched.launch = [](tnr_context* context, const tnr_call* call, tnr_message* message) {
      if (call->kernel == TNR_KERNEL_LINEAR) flushed = !keeps_denormals();
      return cpu::backend()->launch(context, call, message);
    };
    return watched;
  }();
  const int64_t rows = 1024;  // enough for polls within a step
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, rows);
  Training trainer(model, data, kAdam, rows, 1, open_device(backend, 0, "watched"));
  int polls = 0;
  train_epoch(trainer, rows, 0.01, [&] {
    ++polls;
    EXPECT_TRUE(keeps_denormals());
  });
  EXPECT_GT(polls, 1);
  EXPECT_TRUE(flushed);
  EXPECT_TRUE(keeps_denormals());
  trainer.evaluate(data, {});
  EXPECT_FALSE(flushed);
}

TEST(Trainer, ATinyLastBatchJoinsTheOneBeforeUnderBatchNorm) {
  const Model model = image_classifier();
  const Training trainer(model, labelled_data(model, 40), kAdam, 16, 1, cpu_device());
  EXPECT_EQ(trainer.steps_for(33), 2);
  EXPECT_EQ(trainer.steps_for(40), 3);
}

TEST(Trainer, ASnapshotResumesToTheSameWeights) {
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, kRows);
  Training whole(model, data, kAdam, 16, 1, cpu_device());
  Training resumed(model, data, kAdam, 16, 2, cpu_device());
  train_epoch(whole, kRows, 0.01);
  resumed.restore(whole.snapshot());
  EXPECT_EQ(train_epoch(resumed, kRows, 0.01), train_epoch(whole, kRows, 0.01));
  EXPECT_THROW(resumed.restore(whole.weights()), Error);
}

TEST(Trainer, ClippingBoundsTheStep) {
  ModelBuilder net;
  const Model model = net.classifier(net.dense(net.input({4}), 3));
  Trainer trainer(model, {{TNR_OPTIMIZER_SGD, 0, 0, 0, 0, 0}, 0.01}, kRows, 1,
                  std::make_shared<Arena>(cpu_device()));
  trainer.start_epoch(std::make_shared<Dataset>(labelled_data(model, kRows), cpu_device()),
                      positions(1, 0, kRows).tensor(), scalar(1, DType::float64).tensor());
  trainer.advance(INFINITY, {});
  double squares = 0;
  for (size_t i = 0; i < model.values.size(); ++i) {
    for (const double change :
         numbers((Value(trainer.weights()[i]) - Value(model.values[i])).tensor()))
      squares += change * change;
  }
  EXPECT_NEAR(std::sqrt(squares), 0.01, 1e-6);
}

TEST(Ensemble, EachMemberEndsAsItWouldAlone) {
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, kRows);
  Orders orders{std::vector<int64_t>(kRows), {}, std::vector<int64_t>(20)};
  for (auto& order : orders) std::iota(order.begin(), order.end(), 0);
  Ensemble ensemble({model, model, model}, {kAdam}, 16, {0, 1, 2}, cpu_device());
  ensemble.start_epoch(data, orders, scalar(0.01, DType::float64).tensor());
  while (!ensemble.is_done()) ensemble.advance(0, {});
  EXPECT_TRUE(ensemble.means()[1].empty());
  for (const int member : {0, 2}) {
    Training alone(model, data, kAdam, 16, member, cpu_device());
    EXPECT_EQ(train_epoch(alone, orders[member].size(), 0.01), ensemble.means()[member][0]);
    EXPECT_EQ(numbers(alone.weights()[0]), numbers(ensemble.member(member).weights()[0]));
  }
}

}  // namespace
}  // namespace tnr::test
