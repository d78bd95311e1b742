// Initialisation, cards and primary contexts.
#include <atomic>

#include "driver/memory.h"
#include "driver/state.h"

namespace stand_in {
namespace {

std::mutex driver_mutex;
std::atomic<pid_t> initialised_in{0};
auto& cards = *new std::vector<Card>;

// Plain data, so that it outlasts the destructors that run at exit.
thread_local struct {
  CUcontext items[64];
  size_t size;
} context_stack;

using Contexts = Registry<CUctx_st, CUDA_ERROR_INVALID_CONTEXT>;

Card parse_card(const std::string& text) {
  const auto fields = split(text, ':');
  const auto capability = split(fields.at(0), '.');
  Card card;
  card.capability = 10 * std::stoi(capability.at(0)) + std::stoi(capability.at(1));
  card.total_bytes = (fields.size() > 1 ? std::stoull(fields[1]) : 1024) << 20;
  card.name = fields.size() > 2 ? fields[2] : "Stand-in GPU";
  return card;
}

std::vector<Card> visible_cards() {
  std::vector<Card> present;
  for (const std::string& text : split(setting("CARDS", "9.0"), ',')) {
    if (text == "none") continue;
    present.push_back(parse_card(text));
    present.back().slot = static_cast<int>(present.size());
  }
  const char* choice = std::getenv("CUDA_VISIBLE_DEVICES");
  if (choice == nullptr) return present;
  std::vector<Card> visible;
  for (const std::string& item : split(choice, ',')) {
    size_t number = 0;
    if (std::sscanf(item.c_str(), "%zu", &number) != 1 || number >= present.size()) break;
    visible.push_back(present[number]);
  }
  return visible;
}

Card& card_at(CUdevice device) {
  require(device >= 0 && device < static_cast<int>(cards.size()), CUDA_ERROR_INVALID_DEVICE,
          "there is no such card");
  return cards[device];
}

int attribute_of(const Card& card, CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return card.capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return card.capability % 10;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
      return number_setting("INTEGRATED");
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return number_setting("MULTIPROCESSORS", 2);
    default:
      throw Refusal{kBadValue, "this attribute is not modelled"};
  }
}

void destroy_context(Card& card) {
  for (CUstream stream : card.context->streams) Handles<CUstream_st>::all().remove(stream);
  free_all_memory(card);
  Contexts::all().remove(card.context);
  card.context = nullptr;
}

}  // namespace

std::unique_lock<std::mutex> enter_driver() {
  require(initialised_in != 0, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
  require(initialised_in == getpid(), CUDA_ERROR_NOT_INITIALIZED,
          "this process was forked after cuInit");
  return std::unique_lock(driver_mutex);
}

CUctx_st& current_context() {
  require(context_stack.size > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  CUctx_st& context = Contexts::all().at(context_stack.items[context_stack.size - 1]);
  require(context.card->fatal == CUDA_SUCCESS, context.card->fatal, "");
  return context;
}

int driver_version() { return number_setting("DRIVER_VERSION", 13000); }

bool initialised_here() { return initialised_in == getpid(); }

}  // namespace stand_in

using namespace stand_in;

CUresult cuInit(unsigned flags) {
  return answer<CUresult>(__func__, [&] {
    require(flags == 0, kBadValue, "the flags must be 0");
    const int result = number_setting("INIT_RESULT");
    require(result == CUDA_SUCCESS, result, "");
    const auto lock = initialised_in == 0 ? std::unique_lock(driver_mutex) : enter_driver();
    if (initialised_in != 0) return;
    cards = visible_cards();
    require(!cards.empty(), CUDA_ERROR_NO_DEVICE, "");
    initialised_in = getpid();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return answer<CUresult>(__func__, [&] {
    require(number_setting("INIT_RESULT") != CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY, "");
    give(version, driver_version(), kBadValue);
  });
}

CUresult cuDeviceGetCount(int* count) {
  return initialised(__func__, [&] { give(count, static_cast<int>(cards.size()), kBadValue); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return initialised(__func__, [&] {
    card_at(ordinal);
    give(device, ordinal, kBadValue);
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return initialised(__func__, [&] {
    require(name != nullptr && length > 0, kBadValue, "there is no room for the name");
    std::snprintf(name, length, "%s", card_at(device).name.c_str());
  });
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
  return initialised(__func__, [&] {
    require(text != nullptr && length >= 13, kBadValue, "there is no room for the address");
    std::snprintf(text, length, "0000:%02X:00.0", card_at(device).slot);
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return initialised(__func__, [&] { give(bytes, card_at(device).total_bytes, kBadValue); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return initialised(__func__,
                     [&] { give(value, attribute_of(card_at(device), attribute), kBadValue); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return initialised(__func__, [&] {
    Card& card = card_at(device);
    require(card.fatal == CUDA_SUCCESS, card.fatal, "");
    if (card.context == nullptr) {
      card.context = Contexts::all().add({&card});
      add_stream(*card.context, true);
    }
    give(context, card.context, kBadValue);
    ++card.references;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return initialised(__func__, [&] {
    Card& card = card_at(device);
    require(card.references > 0, CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (--card.references == 0) destroy_context(card);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return initialised(__func__, [&] {
    require(context_stack.size < std::size(context_stack.items), kBadValue,
            "contexts are pushed and never popped");
    context_stack.items[context_stack.size] = &Contexts::all().at(context);
    ++context_stack.size;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return initialised(__func__, [&] {
    require(context_stack.size > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    --context_stack.size;
    if (context != nullptr) *context = context_stack.items[context_stack.size];
  });
}
