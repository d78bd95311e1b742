// The back end's frame: memory, options, faults and several devices.
#include <sys/wait.h>
#include <unistd.h>

#include "core/element_functions.h"  // before the operators hide its log(), where files are united
#include "device/gpu/doctor.h"
#include "harness.h"
#include "ops/functions.h"

namespace tnr::test {
namespace {

bool mentions(const std::string& message, const std::string& part) {
  return message.find(part) != std::string::npos;
}

DEVICE_TEST(memory_is_reused_and_the_cache_freed_when_it_runs_out) {
  const auto device = fresh_gpu();
  device->set_option("exact_blocks", 0);
  device->set_option("memory_limit", 10 << 20);
  void* first = device->empty({DType::float32, {1500000}}).data();
  EXPECT(device->empty({DType::float32, {1499000}}).data() == first);
  const Tensor larger = device->full({DType::float32, {2000000}}, 1);
  const std::string message = expect_error(
      ErrorKind::memory,
      [&] {
        device->empty({DType::float32, {2000000}});
      },
      "too much");
  EXPECT(mentions(message, "8 MB"));
  EXPECT(numbers(larger.sliced(0, 1999999, 1))[0] == 1);
  expect_error(
      ErrorKind::memory,
      [&] {
        gpu().empty({DType::float64, {int64_t{1} << 40}});
      },
      "more than any card");
}

DEVICE_TEST(mixing_devices_names_both) {
  const Value x = noise({3}, 1);
  const std::string message = expect_error(
      ErrorKind::device, [&] { moved(x, gpu()) + moved(x, cpu_device()); }, "a sum");
  EXPECT(mentions(message, "\"cuda:0\"") && mentions(message, "\"cpu\""));
}

DEVICE_TEST(a_second_card_has_its_own_memory) {
  if (tnr::gpu::current_diagnosis().cards.size() < 2) throw Skip{"there is one card"};
  const auto second = fresh_gpu(1);
  const Value x = noise({40, 40}, 1);
  const Value here = moved(x, gpu());
  const Value there = moved(here, *second);
  expect_close(matmul(there, there * 2).tensor(), matmul(here, here * 2).tensor(), 1e-5,
               "a product");
  EXPECT(mentions(expect_error(
                      ErrorKind::device, [&] { here + there; }, "a sum"),
                  "\"cuda:1\""));
}

DEVICE_TEST(a_fault_is_reported_by_its_operation_and_then_forgotten) {
  const Value x = moved(noise({4}, 1), gpu());
  EXPECT(mentions(expect_error(
                      ErrorKind::index,
                      [&] {
                        gather(x, full({DType::int32, {1}}, 6), 0);
                      },
                      "a gather"),
                  "7"));
  expect_close((x + x).tensor(), (noise({4}, 1) * 2).tensor(), 0, "a later sum");
}

DEVICE_TEST(tf32_is_used_only_when_asked_for) {
  if (tnr::gpu::current_diagnosis().cards[0].capability < 80) throw Skip{"this card has no TF32"};
  const auto device = fresh_gpu();
  const Value a = noise({128, 128}, 1);
  const auto error = [&] {
    return distance(matmul(moved(a, *device), a).tensor(), matmul(a, a).tensor());
  };
  EXPECT(error() < 2e-5);
  device->set_option("tf32", 1);
  EXPECT(error() > 2e-5 && error() < 2e-2);
}

DEVICE_TEST(convolution_needs_no_workspace) {
  const auto device = fresh_gpu();
  device->set_option("workspace_limit", 0);
  const Value x = noise({2, 8, 8, 4}, 1);
  const Value w = noise({3, 3, 4, 8}, 2);
  expect_close(apply_op("conv", {moved(x, *device), w}).tensor(), apply_op("conv", {x, w}).tensor(),
               1e-4, "a convolution");
}

DEVICE_TEST(convolution_takes_a_leaner_algorithm_on_a_full_card) {
  if (!on_stand_in() || gpu().option("cudnn") == 0) throw Skip{"it needs the stand-in's cuDNN"};
  const auto device = fresh_gpu();
  const Value x = noise({1, 4, 4, 32}, 1);
  const Value w = noise({3, 3, 32, 32}, 2);
  // The filter fits twice, for cuDNN's order, but the best algorithm's workspace is as large again.
  device->set_option("memory_limit", bytes_of(w.type()) * 5 / 2);
  expect_close(apply_op("conv", {moved(x, *device), moved(w, *device)}).tensor(),
               apply_op("conv", {x, w}).tensor(), 1e-4, "a convolution");
}

DEVICE_TEST(a_forked_child_is_refused_and_keeps_the_cpu) {
  const Value x = moved(noise({4}, 1), gpu());
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = mentions(expect_error(
                                      ErrorKind::device, [&] { x + x; }, "a sum"),
                                  "socket cluster");
    _exit(refused && numbers((scalar(1, DType::float32) + 1).tensor())[0] == 2 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT(status == 0);
}

}  // namespace
}  // namespace tnr::test
