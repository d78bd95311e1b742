#include "cuda/card.h"

#include <array>
#include <utility>

#include "core/error.h"
#include "core/process.h"

namespace tnr::cuda {
namespace {

// After these, the driver refuses all further work in the process.
bool is_fatal(int result) {
  return result == kCUDA_ERROR_ECC_UNCORRECTABLE || result == kCUDA_ERROR_ILLEGAL_ADDRESS ||
         result == kCUDA_ERROR_LAUNCH_TIMEOUT || result == kCUDA_ERROR_ASSERT ||
         (result >= kCUDA_ERROR_HARDWARE_STACK_ERROR && result <= kCUDA_ERROR_LAUNCH_FAILED) ||
         result == kCUDA_ERROR_CONTAINED || result == kCUDA_ERROR_TENSOR_MEMORY_LEAK ||
         result == kCUDA_ERROR_MPS_CLIENT_TERMINATED || result == kCUDA_ERROR_EXTERNAL_DEVICE ||
         result == kCUDA_ERROR_UNKNOWN;
}

}  // namespace

Card::Card(std::shared_ptr<const Libraries> libraries, int index)
    : libraries_(std::move(libraries)), owner_(process_id()) {
  check(driver().cuInit(0), "starting its driver");
  check(driver().cuDeviceGet(&device_, index), "being looked up");
  capability_ = 10 * attribute(kCU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                attribute(kCU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  multiprocessors_ = attribute(kCU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  check(driver().cuDevicePrimaryCtxRetain(&context_, device_), "starting");
}

Card::~Card() { driver().cuDevicePrimaryCtxRelease(device_); }

int Card::attribute(int name) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, name, device_), "describing itself");
  return value;
}

std::string Card::bus_address() {
  std::array<char, 32> text{};
  check(driver().cuDeviceGetPCIBusId(text.data(), text.size() - 1, device_), "describing itself");
  return text.data();
}

void Card::check(int result, const char* action) {
  if (result == kCUDA_SUCCESS) return;
  if (result == kCUDA_ERROR_OUT_OF_MEMORY) {
    fail(ErrorKind::memory,
         {"The GPU ran out of memory while ", action,
          ".\nClose other programs that use it, or use a smaller `batch_size`."});
  }
  const char* name = nullptr;
  if (driver().cuGetErrorName(result, &name) != kCUDA_SUCCESS) name = "an unknown error";
  const std::string what =
      join({"The GPU failed while ", action, " (", name, ", ", result, ").\n"});
  if (!is_fatal(result))
    fail(ErrorKind::device, {what, "Run `tnr_doctor()`, or use `device = \"cpu\"`."});
  give_up(what);
}

void Card::give_up(const std::string& what) {
  fatal_error_ = what + "Restart R to use it again. Until then, `device = \"cpu\"` still works.";
  fail(ErrorKind::device, {fatal_error_});
}

Card::Current::Current(Card& card) : card_(card) {
  if (card.owner_ != process_id()) {
    fail(ErrorKind::device,
         {"A forked R process, such as mclapply() makes, cannot use a GPU that its parent has "
          "used.\n",
          "Use a socket cluster from `parallel::makeCluster()`, or `device = \"cpu\"`."});
  }
  if (!card.fatal_error_.empty()) fail(ErrorKind::device, {card.fatal_error_});
  card.check(card.driver().cuCtxPushCurrent(card.context_), "being selected");
}

Card::Current::~Current() {
  Handle popped = nullptr;
  card_.driver().cuCtxPopCurrent(&popped);
}

Stream::Stream(Card& card) : Owned(card.driver().cuStreamDestroy), card_(card) {
  card.check(card.driver().cuStreamCreate(receiver(), kCU_STREAM_NON_BLOCKING), "starting");
}

void Stream::synchronize() { card_.check(card_.driver().cuStreamSynchronize(*this), "computing"); }

bool Stream::is_idle() {
  const int result = card_.driver().cuStreamQuery(*this);
  if (result == kCUDA_ERROR_NOT_READY) return false;
  card_.check(result, "computing");
  return true;
}

Event::Event(Card& card) : Owned(card.driver().cuEventDestroy), card_(card) {
  card.check(card.driver().cuEventCreate(receiver(), kCU_EVENT_DISABLE_TIMING), "starting");
}

void Event::record(const Stream& stream) {
  card_.check(card_.driver().cuEventRecord(*this, stream), "computing");
}
void Event::hold(const Stream& stream) {
  card_.check(card_.driver().cuStreamWaitEvent(stream, *this, 0), "computing");
}
void Event::synchronize() { card_.check(card_.driver().cuEventSynchronize(*this), "computing"); }

}  // namespace tnr::cuda
