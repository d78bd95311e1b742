#include <gtest/gtest.h>

#include "cpu/cpu_backend.h"
#include "ops/c_values.h"
#include "ops/custom.h"
#include "ranks.h"

namespace tnr::test {
namespace {

constexpr tnr_optimizer_params kMomentum{TNR_OPTIMIZER_SGD, 0.9, 0, 0, 0, 0};
// Even and uneven parts, single rows, and idle ranks in each place.
const Split kSplit{{6, 5, 5}, {0, 1, 15}, {1, 8, 0}, {0, 0, 7}, {3, 0, 2}};
constexpr int64_t kSplitRows = 53;

void expect_like_one_process(const Model& model, const Tensors& data, const UpdateRule& rule,
                             Device& device = cpu_device()) {
  const Trained alone = train_alone(model, data, rule, kSplit);
  const std::vector<Trained> ranks = Ranks(model, data, rule, kSplit).train(device);
  for (size_t i = 0; i < alone.losses.size(); ++i)
    EXPECT_NEAR(ranks[0].losses[i], alone.losses[i], 2e-5);
  double moved = 0;
  for (size_t i = 0; i < alone.weights.size(); ++i) {
    EXPECT_LT(distance(ranks[0].weights[i], alone.weights[i]), 2e-5) << "weight " << i;
    moved = std::max(moved, distance(alone.weights[i], model.values[i]));
  }
  EXPECT_GT(moved, 1e-3);
  for (const Trained& rank : ranks) {
    EXPECT_EQ(rank.calls, ranks[0].calls);
    EXPECT_EQ(rank.losses, ranks[0].losses);
    for (size_t i = 0; &device == &cpu_device() && i < alone.weights.size(); ++i)
      EXPECT_EQ(numbers(rank.weights[i]), numbers(ranks[0].weights[i]));
  }
}

void expect_like_one_process(const Model& model, const UpdateRule& rule = {kMomentum}) {
  expect_like_one_process(model, labelled_data(model, kSplitRows), rule);
}

// A classifier whose losses for the rows pass through `change`.
Model with_loss(const std::function<Value(const Value&)>& change) {
  ModelBuilder net;
  Model model = net.classifier(net.dense(net.input({4}), 3));
  model.outputs[0] = change(model.outputs[0]);
  return model;
}

TEST(SharedBatch, BatchNormAndDropoutAreThoseOfTheWholeBatch) {
  expect_like_one_process(image_classifier());
}

TEST(SharedBatch, DecompositionsMatchToo) {
  static tnr_backend plain = *cpu::backend();
  plain.accepts = [](tnr_context*, const tnr_call*) { return 0; };
  const Model model = image_classifier();
  expect_like_one_process(model, labelled_data(model, kSplitRows), {kMomentum},
                          open_device(plain, 0, "plain rank"));
}

// Adam would turn rounding errors in that gradient into whole steps.
TEST(SharedBatch, ABiasBeforeBatchNormStaysPut) {
  ModelBuilder net;
  const Value x = ModelBuilder::relu(net.batch_norm(net.dense(net.input({4}), 5)));
  expect_like_one_process(net.classifier(net.dense(x, 3)), {kAdam});
}

TEST(SharedBatch, BatchNormTakesInputsSumsAndFarMeans) {
  ModelBuilder net;
  const Value x = net.batch_norm(net.input({4}) + 10) + net.weight({1, 4}, -1, 1);
  const Value y = apply_op("tanh", {net.batch_norm(x)});
  expect_like_one_process(net.classifier(net.dense(y, 3)));
}

TEST(SharedBatch, ClipsTheSum) { expect_like_one_process(image_classifier(), {kMomentum, 0.3}); }

TEST(SharedBatch, MaskedBatchNormCountsTheStepsOfAll) {
  ModelBuilder net;
  const Value x = apply_op("tanh", {net.dense(net.input({5, 2}), 4)});
  const Value y = apply_op(
      "batch_norm", {x, net.weight({4}, 1, 2), net.weight({4}, 0, 1), net.weight({4}, 0, 0, false),
                     net.weight({4}, 1, 1, false), net.input({}, DType::int32)});
  const Model model = net.classifier(net.dense(net.recurrent(y, "gru", 3), 3));
  Tensors data = labelled_data(model, kSplitRows);
  data.insert(data.begin() + 1, noise({kSplitRows}, 3, DType::int32, 1, 6).tensor());
  expect_like_one_process(model, data, {kMomentum});
}

TEST(SharedBatch, DropoutFindsTheRowsOnAnyAxis) {
  ModelBuilder net;
  const auto dropped = [](const Value& x) { return apply_op("dropout", {x}, {{"rate", 0.3}}); };
  const Value x = transpose(dropped(transpose(net.dense(dropped(net.input({37})), 5))));
  expect_like_one_process(net.classifier(matmul(x, dropped(net.weight({5, 3}, -1, 1)))));
}

TEST(SharedBatch, LossesReduceOverTheWholeBatch) {
  for (const char* op : {"sum", "mean", "max", "min"}) {
    SCOPED_TRACE(op);
    expect_like_one_process(with_loss([&](const Value& loss) {
      return loss * 0 + sqrt(apply_op(op, {loss}, {{"axes", Dims{0}}, {"keep", true}}));
    }));
  }
}

// A classifier whose losses pass through another package's operator, which `change` composes.
Model with_composed_loss(const char* name, Value (*change)(const Value&)) {
  tnr_operator op{};
  op.struct_size = sizeof op;
  op.name = name;
  op.closure = reinterpret_cast<void*>(change);
  op.input_count = op.output_count = 1;
  op.compose = [](void* closure, const tnr_op_call* call, tnr_tensor** outputs, tnr_message*) {
    outputs[0] =
        new tnr_tensor{reinterpret_cast<decltype(change)>(closure)(call->inputs[0]->value)};
    return TNR_OK;
  };
  register_custom_op(&op);
  return with_loss([&](const Value& loss) { return apply_op(name, {loss}); });
}

TEST(SharedBatch, AnotherPackagesOperatorMayNotMixRows) {
  const auto squared = [](const Value& x) { return x * x; };
  const auto centred = [](const Value& x) { return x - mean(x, {0}); };
  expect_like_one_process(with_composed_loss("test::squared", squared));
  const Model model = with_composed_loss("test::centred", centred);
  tnr_hook hook{};
  hook.sum = [](void*, const tnr_buffer*, tnr_message*) { return TNR_OK; };
  Trainer trainer(model, {kAdam}, 8, 1, std::make_shared<Arena>(cpu_device()),
                  {{std::make_shared<tnr_hook>(hook)}, {}, 0});
  const auto start = [&](const std::optional<Shares>& shares) {
    trainer.start_evaluation(std::make_shared<Dataset>(labelled_data(model, 4), cpu_device()),
                             positions(1, 0, 4).tensor(), shares);
  };
  EXPECT_THROW(start(Shares{{4, 4, 8}}), Error);
  EXPECT_NO_THROW(start(std::nullopt));
  for (const char* name : {"test::squared", "test::centred"}) unregister_custom_op(name);
}

TEST(SharedBatch, RefusesOtherMixingOfRowsAndImpossibleShares) {
  tnr_hook hook{};
  hook.sum = [](void*, const tnr_buffer*, tnr_message*) { return TNR_OK; };
  const auto start = [&](const Model& model, const Shares& shares, bool can_sum = true) {
    const Hooks hooks{{std::make_shared<tnr_hook>(hook)}, {}, 0};
    Trainer trainer(model, {kAdam}, 8, 1, std::make_shared<Arena>(cpu_device()),
                    can_sum ? hooks : Hooks());
    trainer.start_evaluation(std::make_shared<Dataset>(labelled_data(model, 4), cpu_device()),
                             positions(1, 0, 4).tensor(), shares);
  };
  const Model model = image_classifier();
  EXPECT_NO_THROW(start(model, {{4, 4, 8}}));
  EXPECT_THROW(start(model, {{4, 4, 8}}, false), Error);
  for (const Share& share : Shares{{3, 0, 8}, {5, 0, 8}, {4, 5, 8}, {4, -1, 8}, {4, 0, 0}})
    EXPECT_THROW(start(model, {share}), Error);
  const Model running = with_loss([](const Value& loss) {
    return apply_op("cumsum", {loss}, {{"axis", 0}});
  });
  EXPECT_THROW(start(running, {{4, 4, 8}}), Error);
}

}  // namespace
}  // namespace tnr::test
