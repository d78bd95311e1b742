// A training step allocates nothing. This file replaces operator new for all the engine's tests.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "cpu/cpu_backend.h"
#include "networks.h"

namespace {

std::atomic<int64_t> allocations{0};

void* counted(size_t bytes, size_t alignment) {
  ++allocations;
  void* data = nullptr;
  return posix_memalign(&data, alignment, std::max<size_t>(bytes, 1)) == 0 ? data : nullptr;
}

void* or_throw(void* data) { return data != nullptr ? data : throw std::bad_alloc(); }

}  // namespace

// Out of line, or the compiler would see free() paired with new.
#define TNR_REPLACES __attribute__((noinline))
using Alignment = std::align_val_t;

TNR_REPLACES void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  return counted(bytes, alignof(std::max_align_t));
}
TNR_REPLACES void* operator new(size_t bytes, Alignment to, const std::nothrow_t&) noexcept {
  return counted(bytes, std::max(static_cast<size_t>(to), sizeof(void*)));
}
TNR_REPLACES void* operator new(size_t bytes) {
  return or_throw(operator new(bytes, std::nothrow));
}
TNR_REPLACES void* operator new(size_t bytes, Alignment to) {
  return or_throw(operator new(bytes, to, std::nothrow));
}
TNR_REPLACES void operator delete(void* data) noexcept { std::free(data); }
TNR_REPLACES void operator delete(void* data, size_t) noexcept { std::free(data); }
TNR_REPLACES void operator delete(void* data, Alignment) noexcept { std::free(data); }
TNR_REPLACES void operator delete(void* data, size_t, Alignment) noexcept { std::free(data); }

namespace tnr::test {
namespace {

Model dense_network() {
  ModelBuilder net;
  Value x = apply_op("silu", {net.dense(net.input({40}), 200)});
  x = net.batch_norm(net.dense(apply_op("dropout", {x}, {{"rate", 0.2}}), 100));
  return net.classifier(net.dense(ModelBuilder::relu(x), 3));
}

Model convolutional_network() {
  ModelBuilder net;
  Value x = ModelBuilder::relu(net.batch_norm(net.conv(net.input({12, 12, 3}), 32, 3, 1)));
  x = ModelBuilder::pool(ModelBuilder::relu(net.conv(x, 32, 3, 1)));
  return net.classifier(net.dense(ModelBuilder::flatten(x), 3));
}

Model recurrent_network() {
  ModelBuilder net;
  const Value x = net.recurrent(net.input({6, 5}), "gru", 24, true);
  return net.classifier(net.dense(net.recurrent(x, "lstm", 32), 3));
}

Model attention_network() {
  ModelBuilder net;
  Value x = net.dense(net.input({12, 5}), 32);
  x = x +
      apply_op("attention", {net.dense(x, 32), net.dense(x, 32), net.dense(x, 32)}, {{"heads", 4}});
  x = apply_op("layer_norm", {x, net.weight({32}, 1, 1), net.weight({32}, 0, 0)});
  return net.classifier(net.dense(ModelBuilder::flatten(apply_op("gelu", {net.dense(x, 32)})), 3));
}

tnr_status counted_allocate(tnr_context* context, size_t bytes, void** data, tnr_message* message) {
  ++allocations;
  return cpu::backend()->allocate(context, bytes, data, message);
}

// Of one epoch, with a ragged last batch, after the first has planned its steps.
int64_t allocations_in_an_epoch(const Model& model, int threads) {
  constexpr int64_t kRows = 90;
  tnr_backend backend = *cpu::backend();
  backend.allocate = counted_allocate;
  Device device(backend, 0, "cpu");
  device.set_option("threads", threads);
  Training trainer(model, labelled_data(model, kRows), kAdam, 32, 1, device);
  const int64_t at_first = allocations;
  train_epoch(trainer, kRows, 1e-3);
  EXPECT_GT(allocations, at_first);

  // A thread's working space grows when it first gets a larger task, which chance decides.
  int64_t fewest = INT64_MAX;
  for (int epoch = 0; epoch < (threads == 1 ? 1 : 5) && fewest > 0; ++epoch) {
    trainer.start_epoch(positions(1, 0, kRows).tensor(), scalar(1e-3, DType::float64).tensor());
    const int64_t before = allocations;
    trainer.advance(INFINITY, {});
    fewest = std::min(fewest, allocations - before);
  }
  return fewest;
}

TEST(TrainingStep, AllocatesNothing) {
  for (const int threads : {1, 2}) {
    EXPECT_EQ(allocations_in_an_epoch(dense_network(), threads), 0);
    EXPECT_EQ(allocations_in_an_epoch(convolutional_network(), threads), 0);
    EXPECT_EQ(allocations_in_an_epoch(recurrent_network(), threads), 0);
    EXPECT_EQ(allocations_in_an_epoch(attention_network(), threads), 0);
  }
}

}  // namespace
}  // namespace tnr::test
