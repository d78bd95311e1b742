#include "mpi/nccl_route.h"

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

namespace tnr::mpi {
namespace {

using Texts = std::vector<std::string>;

constexpr std::chrono::seconds kJoiningTime{120};
constexpr int kMillisecondsBetweenRounds = 50;
constexpr int kMillisecondsBetweenLooks = 1;

bool is_nccl_switched_off() {
  const char* setting = std::getenv("TNR_USE_NCCL");
  const std::string value = setting != nullptr ? setting : "";
  return value == "0" || value == "false" || value == "FALSE" || value == "no";
}

bool are_all(const Texts& texts, const std::string& wanted) {
  for (const std::string& text : texts) {
    if (text != wanted) return false;
  }
  return true;
}

std::string first_line_of(const tnr_message& message) {
  const std::string text = message.text;
  return text.substr(0, text.find('\n'));
}

// Each offer is "VERSION CARD", or empty. Gives nothing where the ranks can form a group.
std::string obstacle_among(const Texts& offers) {
  const auto version = [&](size_t rank) { return offers[rank].substr(0, offers[rank].find(' ')); };
  std::map<std::string, size_t> owners;
  for (size_t rank = 0; rank < offers.size(); ++rank) {
    const std::string name = std::to_string(rank);
    if (offers[rank].empty()) return "Rank " + name + " has no NCCL to use.";
    if (version(rank) != version(0))
      return "Ranks 0 and " + name + " have different NCCL versions.";
    const size_t owner = owners.emplace(offers[rank], rank).first->second;
    if (owner != rank) return "Ranks " + std::to_string(owner) + " and " + name + " share a GPU.";
  }
  return {};
}

}  // namespace

bool NcclRoute::open(const std::string& device, std::string& why_not) {
  tnr_peer_info info{};
  const bool has_nccl =
      !is_nccl_switched_off() && api_.group_check(device.c_str(), &info, &message_) == TNR_OK;
  const Texts offers = links_.gather(
      has_nccl ? std::to_string(info.version) + " " + links_.machine + " " + info.address : "");
  if (are_all(offers, "")) return false;
  why_not = obstacle_among(offers);
  if (!why_not.empty()) return false;
  if (are_all(links_.gather(group_ != nullptr && device == device_ ? "open" : ""), "open")) {
    return true;
  }
  close(true);
  try {
    why_not = join(device, static_cast<int>(offers.size()));
  } catch (...) {
    close(true);
    throw;
  }
  if (!why_not.empty()) close(true);
  device_ = device;
  return why_not.empty();
}

std::string NcclRoute::join(const std::string& device, int size) {
  tnr_token token{};
  std::string bytes;
  if (links_.rank == 0) {
    if (api_.group_token(device.c_str(), &token, &message_) != TNR_OK) {
      bytes = "-" + first_line_of(message_);
    } else {
      bytes = "+" + std::string(reinterpret_cast<const char*>(token.bytes), sizeof token);
    }
  }
  bytes = links_.gather(bytes).at(0);
  if (bytes.at(0) == '-') return "On rank 0, " + bytes.substr(1);
  std::memcpy(token.bytes, bytes.data() + 1, sizeof token);
  const tnr_status status =
      api_.group_join(device.c_str(), &token, links_.rank, size, &group_, &message_);
  return await_join(status == TNR_OK ? "" : first_line_of(message_));
}

// NCCL does not tell the others when one rank's join fails, so the ranks compare notes as they
// wait.
std::string NcclRoute::await_join(std::string failure) {
  const auto deadline = std::chrono::steady_clock::now() + kJoiningTime;
  for (;;) {
    int32_t done = 0;
    if (failure.empty() &&
        api_.group_wait(group_, kMillisecondsBetweenRounds, &done, &message_) != TNR_OK) {
      failure = first_line_of(message_);
    }
    if (failure.empty() && done == 0 && std::chrono::steady_clock::now() > deadline) {
      failure = "NCCL did not connect within " + std::to_string(kJoiningTime.count()) + " seconds.";
    }
    const Texts states = links_.gather(!failure.empty() ? "-" + failure : done != 0 ? "+" : "?");
    for (size_t rank = 0; rank < states.size(); ++rank) {
      if (states[rank].at(0) != '-') continue;
      return "On rank " + std::to_string(rank) + ", " + states[rank].substr(1);
    }
    if (are_all(states, "+")) return {};
  }
}

void NcclRoute::check(tnr_status status) {
  if (status == TNR_OK) return;
  const std::string failure = message_.text;
  close(true);
  throw std::runtime_error(failure + "\nWith TNR_USE_NCCL=0, the ranks do without NCCL.");
}

void NcclRoute::start_sum(const tnr_buffer& buffer) {
  if (group_ == nullptr) throw std::runtime_error("The ranks' link through NCCL has been closed.");
  check(api_.group_sum(group_, &buffer, &message_));
}

void NcclRoute::wait() {
  for (int32_t done = 0; group_ != nullptr; links_.watch()) {
    check(api_.group_wait(group_, kMillisecondsBetweenLooks, &done, &message_));
    if (done != 0) return;
  }
}

void NcclRoute::close(bool at_once) noexcept {
  if (group_ != nullptr) api_.group_leave(std::exchange(group_, nullptr), at_once ? 1 : 0);
}

}  // namespace tnr::mpi
