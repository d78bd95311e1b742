#include "device/gpu/choice.h"

#include <tuple>

namespace tnr::gpu {
namespace {

// CUDA 13 and cuDNN 9.11 dropped the cards below this.
constexpr int kTuring = 75;
constexpr int kMaxwell = 50;
constexpr int kBlackwell = 100;

int least_capability(const Copy& copy) {
  const Version version = copy.best_version();
  const bool is_recent = copy.library == "cudnn" ? version.minor >= 11 : version.major >= 13;
  return is_recent ? kTuring : kMaxwell;
}

// Code for one capability also runs on later ones of the same major number.
bool predates(const Copy& copy, int capability) {
  if (copy.library == "cudnn") return false;
  if (capability >= kBlackwell && copy.version.known() && copy.version.is_before(12, 8))
    return true;
  for (const int known : copy.capabilities) {
    if (known / 10 == capability / 10 && known <= capability) return false;
  }
  return !copy.capabilities.empty();
}

Problems card_problems(const Copy* copy, const Card& card, size_t index) {
  if (copy == nullptr || !copy->problems.empty() || card.capability == 0) return {};
  const int least = least_capability(*copy);
  if (card.capability < least) return {problem::gpu_too_old(*copy, card, index, least)};
  if (predates(*copy, card.capability)) return {problem::gpu_too_new(*copy, card, index)};
  return {};
}

Problems own_problems(const Copy* copy, const char* library) {
  return copy != nullptr ? copy->problems : Problems{problem::not_found(library)};
}

int supported_cuda(const Copy* copy) {
  return copy != nullptr && copy->cuda >= kOldestCuda && copy->cuda <= kNewestCuda ? copy->cuda
                                                                                   : -1;
}

// -1 where it is unknown, or the two differ.
int cuda_of(const Choice& choice) {
  const int nvrtc = supported_cuda(choice.nvrtc), cublas = supported_cuda(choice.cublas);
  return nvrtc < 0 ? cublas : cublas < 0 || cublas == nvrtc ? nvrtc : -1;
}

Choice judge_pair(const Copy* nvrtc, const Copy* cublas, const Driver& driver) {
  Choice choice{nvrtc, cublas, nullptr, {}, {}, false, false, driver.cards};
  const int cuda = cuda_of(choice), served = driver.copy.version.major;
  if (served >= kOldestCuda && served < cuda) {
    choice.problems.push_back(problem::driver_too_old(driver.copy, cuda));
  }
  append(choice.problems, own_problems(nvrtc, "nvrtc"));
  append(choice.problems, own_problems(cublas, "cublas"));
  if (cuda < 0 && supported_cuda(nvrtc) > 0)
    choice.problems.push_back(problem::cuda_mixed(*nvrtc, *cublas));
  const bool is_sound = choice.problems.empty();
  choice.is_usable = is_sound && choice.cards.empty();
  for (size_t i = 0; i < choice.cards.size(); ++i) {
    Card& card = choice.cards[i];
    Problems problems = card_problems(nvrtc, card, i);
    if (problems.empty()) problems = card_problems(cublas, card, i);
    card.ready = is_sound && problems.empty();
    if (!problems.empty()) card.trouble = problems[0].cause;
    choice.is_usable = choice.is_usable || card.ready;
    append(choice.problems, problems);
  }
  return choice;
}

Choice with_cudnn(Choice choice, const Copy* cudnn) {
  choice.cudnn = cudnn;
  Problems& problems = choice.cudnn_problems;
  problems = own_problems(cudnn, "cudnn");
  const int cuda = cuda_of(choice);
  if (problems.empty() && cuda > 0 && cudnn->cuda > 0 && cudnn->cuda != cuda) {
    problems.push_back(problem::cudnn_other_cuda(*cudnn, cuda));
  }
  if (!problems.empty()) return choice;
  choice.has_cudnn = choice.cards.empty();
  for (size_t i = 0; i < choice.cards.size(); ++i) {
    Card& card = choice.cards[i];
    const Problems more = card.trouble.empty() ? card_problems(cudnn, card, i) : Problems{};
    card.cudnn = card.ready && more.empty();
    choice.has_cudnn = choice.has_cudnn || card.cudnn;
    append(problems, more);
  }
  return choice;
}

auto cost_of(const Choice& choice) {
  return std::make_tuple(!choice.is_usable, choice.problems.size(), !choice.has_cudnn,
                         choice.cudnn_problems.size());
}

std::vector<const Copy*> candidates(const std::vector<Copy>& copies, const char* library) {
  std::vector<const Copy*> found;
  for (const Copy& copy : copies) {
    if (copy.library == library) found.push_back(&copy);
  }
  if (found.empty()) found.push_back(nullptr);
  return found;
}

}  // namespace

Choice choose_set(const std::vector<Copy>& copies, const Driver& driver) {
  Choice best;
  bool is_first = true;
  for (const Copy* cublas : candidates(copies, "cublas")) {
    for (const Copy* nvrtc : candidates(copies, "nvrtc")) {
      const Choice pair = judge_pair(nvrtc, cublas, driver);
      for (const Copy* cudnn : candidates(copies, "cudnn")) {
        Choice choice = with_cudnn(pair, cudnn);
        if (is_first || cost_of(choice) < cost_of(best)) best = std::move(choice);
        is_first = false;
      }
    }
  }
  return best;
}

Suitable suitable_for(const Choice& choice, const Driver& driver) {
  Suitable suitable;
  for (const Card& card : driver.cards) {
    if (card.capability > 0 && card.capability < kTuring) suitable.has_old_card = true;
  }
  if (suitable.has_old_card || driver.copy.version.major == kOldestCuda)
    suitable.cuda = kOldestCuda;
  if (choice.problems.empty() && cuda_of(choice) > 0) suitable.cuda = cuda_of(choice);
  return suitable;
}

}  // namespace tnr::gpu
