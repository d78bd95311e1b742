#include "cuda/gpu.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "cuda/events.h"
#include "cuda/launchers.h"

namespace tnr::cuda {
namespace {

// Enough queued steps that the card is never idle.
constexpr size_t kStepsAhead = 3;
// The driver has eight hardware queues by default, of which the main stream takes one.
constexpr int64_t kSideStreams = 7;

[[noreturn]] void refuse_option(std::string_view name) {
  fail(ErrorKind::argument, {"The GPU has no such option as \"", std::string(name), "\"."});
}

}  // namespace

Gpu::Gpu(Card& card, Gpu* main)
    : context(card, main != nullptr ? &main->context : nullptr), handover_(card) {
  for (size_t i = 0; i < kStepsAhead; ++i) paces_.emplace_back(card);
}

bool* Gpu::flag(std::string_view name) {
  if (name == "cudnn") return &context.settings.cudnn;
  if (name == "wide_indices") return &context.settings.wide_indices;
  if (name == "exact_blocks") return &context.blocks.exact_sizes;
  return name == "graphs" ? &graphs_ : nullptr;
}

void Gpu::set_option(std::string_view name, int64_t value) {
  if (value < 0)
    fail(ErrorKind::argument, {"The GPU's option \"", std::string(name), "\" cannot be negative."});
  if (bool* setting = flag(name)) {
    *setting = value != 0;
  } else if (name == "tf32" && value <= static_cast<int64_t>(Tf32::training)) {
    context.settings.tf32 = static_cast<Tf32>(value);
  } else if (name == "workspace_limit") {
    context.settings.workspace_limit = value;
  } else if (name == "stream" && value <= kSideStreams) {
    select_stream(value);
  } else if (name == "memory_limit") {
    context.blocks.limit = value;
    trim();
  } else {
    refuse_option(name);
  }
}

int64_t Gpu::option(std::string_view name) {
  constexpr std::string_view kCount = "count:";
  if (name.substr(0, kCount.size()) == kCount) return event_total(name.substr(kCount.size()));
  if (name == "cudnn" && !context.card.libraries().cudnn) return 0;
  if (name == "tf32") return static_cast<int64_t>(context.settings.tf32);
  if (const bool* setting = flag(name)) return *setting ? 1 : 0;
  if (name == "workspace_limit") return context.settings.workspace_limit;
  if (name == "stream") return stream_number_;
  if (name == "side_streams") return kSideStreams;
  if (name == "free_bytes") return static_cast<int64_t>(context.blocks.free_bytes());
  const size_t total = context.blocks.total_bytes();
  if (name == "memory_limit") return static_cast<int64_t>(std::min(context.blocks.limit, total));
  if (name != "total_bytes") refuse_option(name);
  return static_cast<int64_t>(total);
}

void Gpu::select_stream(int64_t number) {
  const auto order = [](Gpu& first, Gpu& second) {
    first.handover_.record(first.context.stream);
    first.handover_.hold(second.context.stream);
  };
  current_ = this;
  stream_number_ = 0;
  if (number == 0) {
    for (const auto& side : sides_) {
      if (std::exchange(side->is_forked_, false)) order(*side, *this);
    }
    return;
  }
  while (static_cast<int64_t>(sides_.size()) < number)
    sides_.push_back(std::make_unique<Gpu>(context.card, this));
  Gpu& side = *sides_[number - 1];
  if (!side.is_forked_) {
    side.context.settings = context.settings;
    side.context.blocks.exact_sizes = context.blocks.exact_sizes;
    order(*this, side);
    side.is_forked_ = true;
    count_event("stream_forks");
  }
  current_ = &side;
  stream_number_ = number;
}

void Gpu::upload(void* to, const void* from_host, size_t bytes) {
  Card& card = context.card;
  card.check(card.driver().cuMemcpyHtoDAsync(address_of(to), from_host, bytes, context.stream),
             "receiving data");
  context.stream.synchronize();
}

void Gpu::queue_download(void* to_host, const void* from, size_t bytes) {
  Card& card = context.card;
  card.check(card.driver().cuMemcpyDtoHAsync(to_host, address_of(from), bytes, context.stream),
             "computing");
}

void Gpu::download(void* to_host, const void* from, size_t bytes) {
  queue_download(to_host, from, bytes);
  synchronize();
}

void Gpu::synchronize() {
  queue_download(&fault_, context.fault(), sizeof fault_);
  context.stream.synchronize();
  if (fault_.kind == 0) return;
  context.zero(context.fault(), sizeof fault_);
  raise_fault(fault_);
}

void Gpu::pace() {
  Event& oldest = paces_[next_pace_];
  oldest.synchronize();
  oldest.record(context.stream);
  next_pace_ = (next_pace_ + 1) % paces_.size();
}

void Gpu::trim() {
  // A side stream that no graph needs is made again on demand, so its workspaces can go.
  while (!sides_.empty() && !sides_.back()->is_forked_ && sides_.back()->context.blocks.graphs == 0)
    sides_.pop_back();
  for (const auto& side : sides_) side->trim();
  context.stream.synchronize();
  staging_.reset();
  context.blocks.trim();
}

Staging& Gpu::staging() {
  if (!staging_) staging_ = std::make_unique<Staging>(context);
  return *staging_;
}

}  // namespace tnr::cuda
