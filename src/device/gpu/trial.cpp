#include "device/gpu/trial.h"

#include <algorithm>

#include "core/error.h"
#include "device/gpu/files.h"

namespace tnr::gpu {
namespace {

// How the back end's messages give two of the driver's errors.
constexpr const char* kUnsupportedPtx = ", 222)";
constexpr const char* kNoBinaryForGpu = ", 209)";

using CopySet = std::vector<const Copy*>;

struct Failure {
  size_t card;
  const Copy* copy;
  Problem problem;
};

ProbeResult run_test(const Prober& prober, const char* kind, const std::string& backend,
                     size_t card, const CopySet& set) {
  Strings job{kind, backend, join({card})};
  for (const Copy* copy : set) {
    for (const std::string& path : copy->files()) {
      job.push_back(copy->library);
      job.push_back(path);
    }
  }
  return prober.run(job);
}

// cuDNN looks for its optional parts only when it needs them, and takes any release's.
std::string stray_cudnn_part(const ProbeResult& result, const Copy& cudnn) {
  for (const std::string& path : result.values("mapped")) {
    if (parse_file_name(path).library == "cudnn" && !is_same_as_any(path, cudnn.files()))
      return path;
  }
  return {};
}

Failure explain_failure(const Examiner& examiner, const ProbeResult& result, const CopySet& set,
                        const Card& card, size_t index) {
  const Copy &driver = *set[0], &nvrtc = *set[1];
  const Copy* copy = &driver;
  for (const Copy* candidate : set) {
    if (is_among(result.file, candidate->files())) copy = candidate;
  }
  if (result.outcome == Outcome::error && result.step == kLoading) {
    return {index, copy, examiner.explain_load(*copy, result.file, result.detail)};
  }
  if (contains(result.detail, kUnsupportedPtx)) {
    return {index, &nvrtc, problem::compiler_too_new(nvrtc, driver)};
  }
  if (contains(result.detail, kNoBinaryForGpu)) {
    return {index, copy, problem::gpu_too_new(*copy, card, index)};
  }
  if (copy->library == "cudnn" && contains(result.output, "libcuda.so")) {
    return {index, copy, problem::driver_off_path(driver.path)};
  }
  return {index, copy, problem::probe_failed(copy->library, result)};
}

}  // namespace

Trial try_on_cards(const Examiner& examiner, const std::string& backend, const Driver& driver,
                   const Choice& choice) {
  Trial trial{choice.cards, {}, {}, {}};
  std::vector<Failure> failures;
  bool any_ready = false, any_cudnn = false;
  for (size_t i = 0; i < trial.cards.size(); ++i) {
    Card& card = trial.cards[i];
    if (!card.ready) continue;
    CopySet set{&driver.copy, choice.nvrtc, choice.cublas};
    const bool wants_cudnn = card.cudnn;
    if (wants_cudnn) set.push_back(choice.cudnn);
    const ProbeResult result = run_test(examiner.prober, "test", backend, i, set);
    const Strings passed = result.values("passed");
    const std::string stray = wants_cudnn ? stray_cudnn_part(result, *choice.cudnn) : "";
    card.ready = is_among("card", passed);
    card.cudnn = is_among("cudnn", passed) && stray.empty();
    card.graphs = is_among("graphs", passed);
    if (!stray.empty()) {
      failures.push_back(
          {i, choice.cudnn, problem::parts_differ(*choice.cudnn, stray, "from another copy")});
    } else if (!card.ready || card.cudnn != wants_cudnn) {
      failures.push_back(explain_failure(examiner, result, set, card, i));
    }
    any_ready = any_ready || card.ready;
    any_cudnn = any_cudnn || card.cudnn;
  }
  for (Failure& failure : failures) {
    if (trial.blamed.empty() && (failure.copy == choice.cudnn ? !any_cudnn : !any_ready)) {
      trial.blamed = failure.copy->path;
      trial.reason = failure.problem;
    }
    Card& card = trial.cards[failure.card];
    failure.problem.cause = join({"On cuda:", failure.card, ", ", failure.problem.cause});
    if (!card.ready) card.trouble = failure.problem.cause;
    trial.problems.push_back(failure.problem);
  }
  return trial;
}

// In a process of its own, so that no fault of NCCL's can count against a card.
const Copy* try_nccl(const Examiner& examiner, const std::string& backend, const Driver& driver,
                     const Choice& choice, std::vector<Copy>& copies) {
  size_t card = 0;
  while (card < choice.cards.size() && !choice.cards[card].ready) ++card;
  const bool can_sum = std::any_of(examiner.needs.begin(), examiner.needs.end(),
                                   [](const Strings& row) { return row[1] == "nccl"; });
  if (card == choice.cards.size() || !can_sum) return nullptr;
  for (Copy& copy : copies) {
    if (copy.library != "nccl" || !copy.problems.empty()) continue;
    if (copy.cuda > driver.copy.version.major) {
      copy.problems.push_back(problem::nccl_too_new(copy, driver.copy));
      continue;
    }
    ProbeResult result = run_test(examiner.prober, "sum", backend, card,
                                  {&driver.copy, choice.nvrtc, choice.cublas, &copy});
    if (is_among("nccl", result.values("passed"))) return &copy;
    result.file = copy.path;
    copy.problems.push_back(problem::probe_failed("nccl", result));
  }
  return nullptr;
}

}  // namespace tnr::gpu
