#include <gtest/gtest.h>

#include "cpu/cpu_backend.h"
#include "networks.h"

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
    Trainer trainer(model, data, kAdam, 16, 1, cpu_device());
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
    Trainer fused(model, data, optimizer, 16, 1, cpu_device());
    Trainer plain(model, data, optimizer, 16, 1, plain_device());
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
  Trainer whole(model, data, kAdam, 1024, 1, cpu_device());
  int polls = 0;
  train_epoch(whole, rows, 0.01, [&] { ++polls; });
  ASSERT_GT(polls, 10);

  Trainer broken(model, data, kAdam, 1024, 1, cpu_device());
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

TEST(Trainer, ATinyLastBatchJoinsTheOneBeforeUnderBatchNorm) {
  const Model model = image_classifier();
  EXPECT_EQ(Trainer(model, labelled_data(model, 33), kAdam, 16, 1, cpu_device()).steps_per_epoch(),
            2);
  EXPECT_EQ(Trainer(model, labelled_data(model, 40), kAdam, 16, 1, cpu_device()).steps_per_epoch(),
            3);
}

}  // namespace
}  // namespace tnr::test
