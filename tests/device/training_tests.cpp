// The whole step on the GPU: graphs, feeding, and running out of memory.
#include "../engine/ranks.h"
#include "harness.h"
#include "train/ensemble.h"

namespace tnr::test {
namespace {

Model table_classifier(int64_t features = 6) {
  ModelBuilder net;
  const Value x = ModelBuilder::relu(net.dense(net.input({features}), 8));
  return net.classifier(net.dense(x, 3));
}

Model sequence_classifier() {
  ModelBuilder net;
  const Value x = net.recurrent(net.input({3, 2}), "lstm", 5, true);
  return net.classifier(net.dense(net.recurrent(x, "gru", 4), 3));
}

// The epochs' losses, then the loss in prediction.
Tensor losses(const Model& model, int64_t rows, Device& device,
              const tnr_optimizer_params& optimizer = kAdam) {
  const Tensors data = labelled_data(model, rows);
  Training trainer(model, data, optimizer, 16, 5, device);
  std::vector<double> values(3);
  for (double& value : values) value = train_epoch(trainer, rows, 0.003);
  values.push_back(trainer.evaluate({data[0].sliced(0, 0, 20), data[1].sliced(0, 0, 20)}, {})[0]);
  return tensor_of(values, {DType::float64, {4}});
}

// How much one of the stand-in's counters rises during an action.
int64_t counted(const char* counter, const std::function<void()>& action) {
  const int64_t before = stand_in_counter(counter);
  action();
  return stand_in_counter(counter) - before;
}

DEVICE_TEST(training_matches_the_cpu) {
  const Model convolutional = image_classifier();
  expect_close(losses(convolutional, 45, gpu()), losses(convolutional, 45, cpu_device()), 1e-4,
               "a convolutional network");
  for (const tnr_optimizer_params& optimizer :
       {tnr_optimizer_params{TNR_OPTIMIZER_ADAM, 0.9, 0.99, 1e-8, 0, 0.1},
        {TNR_OPTIMIZER_RMSPROP, 0, 0.9, 1e-8, 0.01, 0},
        {TNR_OPTIMIZER_SGD, 0.9, 0, 0, 0, 0}}) {
    expect_close(losses(table_classifier(), 70, gpu(), optimizer),
                 losses(table_classifier(), 70, cpu_device(), optimizer), 1e-4, "an MLP");
  }
}

DEVICE_TEST(training_of_recurrent_layers_matches_the_cpu_and_is_replayed) {
  const Model model = sequence_classifier();
  const int64_t replays = counted("graph_launches", [&] {
    expect_close(losses(model, 35, gpu()), losses(model, 35, cpu_device()), 1e-4, "the loss");
  });
  // Nine steps, of which the first of each batch size is launched plainly.
  EXPECT(!on_stand_in() || replays >= 7);
}

DEVICE_TEST(training_by_replay_equals_plain_launches) {
  const auto plain = fresh_gpu();
  plain->set_option("graphs", 0);
  expect_close(losses(image_classifier(), 45, gpu()), losses(image_classifier(), 45, *plain), 1e-6,
               "the loss");
}

DEVICE_TEST(training_replays_each_step_and_never_waits) {
  if (!on_stand_in()) throw Skip{"only the stand-in counts calls"};
  const Model model = image_classifier();
  Training trainer(model, labelled_data(model, 80), kAdam, 16, 5, gpu());
  const int64_t cudnn_calls = counted("cudnn_calls", [&] { train_epoch(trainer, 80, 0.003); });
  EXPECT((cudnn_calls > 0) == (gpu().option("cudnn") != 0));
  const auto in_an_epoch = [&](const char* counter) {
    trainer.start_epoch(positions(1, 0, 80).tensor(), scalar(0.003, DType::float64).tensor());
    return counted(counter, [&] {
      trainer.advance(0, {});
      EXPECT(trainer.means().empty());
      trainer.advance(INFINITY, {});
    });
  };
  EXPECT(in_an_epoch("graph_launches") == 5);
  EXPECT(in_an_epoch("launches") == 2 * 5 + 1);  // the batches' gathers, and the learning rate
  EXPECT(in_an_epoch("allocations") == 0);
  EXPECT(in_an_epoch("copies_to_host") == 0);
  EXPECT(in_an_epoch("synchronisations") == 5);  // each for a step three behind, to bound the queue
}

DEVICE_TEST(training_goes_on_when_capture_fails) {
  if (!on_stand_in()) throw Skip{"only the stand-in fails on request"};
  setenv("TNR_STAND_IN_BREAK_CAPTURE", "1", 1);
  const Tensor found = losses(table_classifier(), 70, gpu());
  unsetenv("TNR_STAND_IN_BREAK_CAPTURE");
  expect_close(found, losses(table_classifier(), 70, cpu_device()), 1e-4, "the loss");
}

DEVICE_TEST(training_shares_batches_through_the_host) {
  const Model model = image_classifier();
  const Tensors data = labelled_data(model, 27);
  const UpdateRule rule{{TNR_OPTIMIZER_SGD, 0.9, 0, 0, 0, 0}, 0.5};
  const Split split{{3, 5}, {3, 5}, {0, 4}, {6, 1}};
  const Trained alone = train_alone(model, data, rule, split);
  const Trained shared = Ranks(model, data, rule, split).train(gpu())[0];
  for (size_t i = 0; i < alone.weights.size(); ++i)
    expect_close(shared.weights[i], alone.weights[i], 1e-4, "a weight");
  EXPECT(std::abs(shared.losses.back() - alone.losses.back()) < 1e-4);
}

// Each member's losses in two epochs and in prediction. The members take different rows.
Tensor member_losses(const Model& model, int64_t members, Device& device) {
  const Tensors data = labelled_data(model, 60);
  Orders orders(members);
  for (int64_t i = 0; i < members; ++i) {
    for (int64_t row = 3 * i; row < 60; ++row) orders[i].push_back(row);
  }
  Ensemble ensemble(std::vector(members, model), {kAdam}, 16, std::vector<int64_t>(members, 5),
                    device);
  std::vector<double> values;
  for (int pass = 0; pass < 3; ++pass) {
    if (pass < 2) {
      ensemble.start_epoch(data, orders, scalar(0.01, DType::float64).tensor());
    } else {
      ensemble.start_evaluation(data, orders);
    }
    while (!ensemble.is_done()) ensemble.advance(0, {});
    for (const std::vector<double>& means : ensemble.means()) values.push_back(means[0]);
  }
  return tensor_of(values, {DType::float64, {3 * members}});
}

DEVICE_TEST(training_of_members_on_side_streams_matches_the_cpu) {
  for (const int64_t members : {2, 9}) {
    const auto device = fresh_gpu();
    const int64_t forks = device->option("count:stream_forks");
    expect_close(member_losses(table_classifier(), members, *device),
                 member_losses(table_classifier(), members, cpu_device()), 1e-4, "the losses");
    EXPECT(device->option("count:stream_forks") > forks);
  }
}

DEVICE_TEST(training_on_side_streams_counts_towards_the_limit_and_gives_memory_back) {
  const auto device = fresh_gpu();
  losses(table_classifier(), 20, *device);
  device->set_option("memory_limit", std::min(device->option("free_bytes"), int64_t{900} << 20));
  const int64_t before = device->option("free_bytes");
  member_losses(table_classifier(), 2, *device);
  EXPECT(device->option("free_bytes") < before);
  device->trim();
  EXPECT(device->option("free_bytes") == before);
}

DEVICE_TEST(training_follows_a_setting_that_changes_after_its_capture) {
  const auto device = fresh_gpu();
  const Model model = table_classifier();
  Training trainer(model, labelled_data(model, 64), kAdam, 16, 5, *device);
  train_epoch(trainer, 64, 0.003);
  device->set_option("graphs", 0);
  const int64_t replays = device->option("count:graph_replays");
  train_epoch(trainer, 64, 0.003);
  EXPECT(device->option("count:graph_replays") == replays);
}

// A card with this much memory left, once its libraries have taken their share.
std::unique_ptr<Device> gpu_with_room(int64_t bytes) {
  auto device = fresh_gpu();
  losses(table_classifier(), 20, *device);
  device->trim();
  const int64_t ample = int64_t{64} << 20;
  device->set_option("memory_limit", ample);
  device->set_option("memory_limit", ample - device->option("free_bytes") + bytes);
  return device;
}

DEVICE_TEST(training_streams_data_that_does_not_fit) {
  const Model model = table_classifier(200);
  const int64_t rows = 330;
  const Tensor expected = losses(model, rows, cpu_device());
  for (const char* early : {"0", "1"}) {
    setenv("TNR_STAND_IN_EARLY_COPIES", early, 1);
    const auto device = gpu_with_room(rows * 200 * 4 - 1);
    expect_close(losses(model, rows, *device), expected, 1e-4, "the loss");
  }
  unsetenv("TNR_STAND_IN_EARLY_COPIES");
}

DEVICE_TEST(training_without_room_suggests_a_batch_size_that_fits) {
  const Model model = table_classifier(200);
  const Tensors data = labelled_data(model, 1000);
  const auto device = gpu_with_room(400000);
  const std::string message = expect_error(
      ErrorKind::memory, [&] { Training(model, data, kAdam, 1000, 5, *device); }, "a large batch");
  const std::string advice = "`batch_size = ";
  Training trainer(model, data, kAdam,
                   std::stoi(message.substr(message.find(advice) + advice.size())), 5, *device);
  EXPECT(std::isfinite(train_epoch(trainer, 1000, 0.003)));
}

}  // namespace
}  // namespace tnr::test
