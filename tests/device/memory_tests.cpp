// A card that overcommits, and the temporaries of graphs.
#include "harness.h"
#include "ops/functions.h"

namespace tnr::test {
namespace {

// The stand-in as a card under WSL, while this lives.
struct UnderWsl {
  explicit UnderWsl(const char* integrated) {
    if (!on_stand_in()) throw Skip{"only the stand-in overcommits on request"};
    setenv("WSL_DISTRO_NAME", "test", 1);
    setenv("TNR_STAND_IN_OVERCOMMIT", "1", 1);
    setenv("TNR_STAND_IN_INTEGRATED", integrated, 1);
  }
  UnderWsl(const UnderWsl&) = delete;
  UnderWsl& operator=(const UnderWsl&) = delete;
  ~UnderWsl() {
    for (const char* name :
         {"WSL_DISTRO_NAME", "TNR_STAND_IN_OVERCOMMIT", "TNR_STAND_IN_INTEGRATED"})
      unsetenv(name);
  }
};

Tensor take_bytes(Device& device, int64_t bytes) {
  return device.empty({DType::float32, {bytes / 4}});
}

// A product of repeated rows, which cuBLAS takes only as a temporary copy.
struct ProductWithTemporary {
  static constexpr int64_t kRows = 64, kDepth = 256, kTemporaryBytes = 4 * kRows * kDepth;

  ProductWithTemporary(Device& device, double value)
      : a(device.full({DType::float32, {1, kDepth}}, value).expanded({kRows, kDepth})),
        b(device.full({DType::float32, {kDepth, 1}}, 1)),
        y(device.empty({DType::float32, {kRows, 1}})),
        views{a.view(), b.view(), y.view()},
        call{TNR_KERNEL_MATMUL, 2, 1, views.data(), &views[2], nullptr} {
    device.run(call);
    device.fill(y, 0);
    device.trim();
  }

  Tensor a, b, y;
  std::array<tnr_view, 3> views;
  tnr_call call;
};

DEVICE_TEST(memory_runs_out_on_a_card_that_overcommits) {
  const UnderWsl wsl("0");
  const auto device = fresh_gpu();
  const int64_t room = device->option("free_bytes");
  take_bytes(*device, room / 2);  // stays in the cache, which has to go
  const Tensor most = take_bytes(*device, room / 4 * 3);
  const std::string message = expect_error(
      ErrorKind::memory, [&] { take_bytes(*device, room / 2); }, "too much");
  EXPECT(message.find("Use smaller") != std::string::npos);
  EXPECT(stand_in_counter("bytes_in_use") <= device->option("total_bytes"));
}

DEVICE_TEST(memory_is_not_overcommitted_during_a_capture) {
  const UnderWsl wsl("0");
  const auto device = fresh_gpu();
  const ProductWithTemporary product(*device, 1);
  const Tensor rest = take_bytes(*device, device->option("free_bytes") - 1024);
  EXPECT(device->capture({product.call}) == nullptr);
}

DEVICE_TEST(memory_of_an_integrated_card_is_left_to_its_driver) {
  const UnderWsl wsl("1");
  const auto device = fresh_gpu();
  EXPECT(take_bytes(*device, device->option("free_bytes") + 4096).data() != nullptr);
}

DEVICE_TEST(memory_for_temporaries_is_shared_by_graphs_and_outlasts_each) {
  const auto device = fresh_gpu();
  const ProductWithTemporary one(*device, 1), two(*device, 2);
  // With a limit, the free bytes are tnr's own count, whoever else uses the card.
  device->set_option("memory_limit", 64 << 20);
  const int64_t room = device->option("free_bytes");
  const auto taken = [&] { return room - device->option("free_bytes"); };
  Device::Graph first = device->capture({one.call});
  Device::Graph second = device->capture({two.call});
  if (!first || !second) throw Skip{"graphs are off"};
  EXPECT(taken() == ProductWithTemporary::kTemporaryBytes);
  device->replay(first);
  first.reset();
  device->trim();
  device->replay(second);
  EXPECT(numbers(one.y).back() == 256 && numbers(two.y).back() == 512);
  second.reset();
  EXPECT(taken() == 0);
}

}  // namespace
}  // namespace tnr::test
