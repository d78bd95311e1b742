#include "cuda/launch/stages.h"

#include <algorithm>

#include "cuda/launch/walk.h"

namespace tnr::cuda::own {
namespace {

// About as many threads as the card can hold.
int64_t resident_threads(const Context& context) {
  return int64_t{2048} * context.multiprocessors();
}

// A team as large as leaves each member this many elements.
int team_bits(int64_t length, int64_t each) { return bits_for(divide_up(length, each)); }

int bits_along_elements(const Context& context, int64_t outputs, int64_t length) {
  const int bits = team_bits(length, kBatch);
  // When warps alone would fill the card, larger teams are worth their barriers only if long.
  const bool many = outputs * kWarpThreads >= resident_threads(context);
  return many && bits > kWarpBits ? std::max(kWarpBits, team_bits(length, 4 * kBatch)) : bits;
}

int bits_across_outputs(const Context& context, int64_t outputs, int64_t length) {
  if (outputs >= resident_threads(context)) return 0;
  // A small job gains more from larger teams than from reading a warp's width of each row.
  constexpr int kSectorBits = 3;
  const int widest = outputs * length <= resident_threads(context) ? kSectorBits : kWarpBits;
  return std::min(kBlockBits - std::min(bits_for(outputs), widest), team_bits(length, kBatch));
}

int64_t blocks_for_outputs(const Stage& stage) {
  return divide_up(stage.outputs, kBlockThreads >> stage.size_bits);
}

}  // namespace

Stage whole_stage(const Context& context, int64_t outputs, int64_t length, Adjacent adjacent) {
  const bool along = adjacent == Adjacent::elements;
  const int bits = along ? std::min(bits_along_elements(context, outputs, length), kBlockBits)
                         : bits_across_outputs(context, outputs, length);
  return {bits, along ? 0 : kBlockBits - bits, outputs, length, length, 1, 0, nullptr, nullptr};
}

Stage parted_stage(const Context& context, int64_t outputs, int64_t length, Adjacent adjacent) {
  // A thread's share below this takes less time than a second launch.
  constexpr int64_t kShortShare = 32;
  Stage stage = whole_stage(context, outputs, length, adjacent);
  const int64_t share = length >> stage.size_bits;
  if (share <= kShortShare) return stage;
  const int64_t room = resident_threads(context) / kBlockThreads / blocks_for_outputs(stage);
  const int64_t parts = std::clamp<int64_t>(room, 1, share / (kShortShare / 2));
  // Parts that are whole rounds of a team keep its reads aligned.
  const int64_t round = int64_t{kBatch} << stage.size_bits;
  stage.part_length = divide_up(divide_up(length, parts), round) * round;
  stage.parts = static_cast<int>(divide_up(length, stage.part_length));
  return stage;
}

Extent grid_for(const Context& context, const Stage& stage) {
  return {capped_blocks(context, blocks_for_outputs(stage)), static_cast<unsigned>(stage.parts)};
}

}  // namespace tnr::cuda::own
