#include "device/gpu/trial.h"

#include <algorithm>

#include "core/error.h"
#include "device/gpu/files.h"
#include "device/gpu/requirements.h"
#include "device/gpu/search.h"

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

void add_files(Strings& job, const std::string& library, const Strings& files) {
  for (const std::string& path : files) job.insert(job.end(), {library, path});
}

// The files of the set's libraries that the test took from outside the set.
Strings strays_in(const ProbeResult& result, const CopySet& set) {
  Strings strays;
  for (const std::string& path : result.values("mapped")) {
    for (const Copy* copy : set) {
      if (parse_file_name(path).library == copy->library && !is_same_as_any(path, copy->files()))
        add_once(strays, path);
    }
  }
  return strays;
}

// The parts that a text names, as in "libcudnn_ext.so" or "cudnn_ext64_9.dll".
Strings parts_named_in(const std::string& text) {
  const std::string start = kWindows ? "cudnn_" : "libcudnn_", end = kWindows ? "64_" : ".so";
  Strings parts;
  for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at)) {
    at += start.size();
    const size_t after = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at);
    if (after != std::string::npos && after > at && text.compare(after, end.size(), end) == 0)
      add_once(parts, text.substr(at, after - at));
  }
  return parts;
}

// Which parts there are differs between releases. cuDNN may print the name of one that it wants;
// otherwise its files hold the names of all that it may open.
Strings parts_wanted(const ProbeResult& result, const Copy& cudnn) {
  Strings names = absent_parts(cudnn, parts_named_in(result.output));
  if (!names.empty() || result.values("refused").empty()) return names;
  for (const std::string& path : cudnn.files()) {
    for (const std::string& name :
         absent_parts(cudnn, parts_named_in(read_text(path, size_t{16} << 20))))
      add_once(names, name);
  }
  return names;
}

Problem explain_cudnn(ProbeResult result, const Copy& cudnn, const Copy& driver) {
  if (contains(result.output, "libcuda.so")) return problem::driver_off_path(driver.path);
  const Strings wanted = parts_wanted(result, cudnn);
  for (const std::string& name : wanted) {
    // The loader offered this one, which did not open or was closed again.
    const std::string other = find_in(loader_folders(), name);
    if (!other.empty()) return problem::parts_differ(cudnn, other, "from another copy");
  }
  if (!wanted.empty()) return problem::parts_missing(cudnn, code::kCudnnPartsMissing, wanted);
  for (const PartStatus& status : kPartStatuses) {
    if (result.outcome != Outcome::error ||
        !is_among(join({status.number}), result.values("refused")))
      continue;
    result.detail = join({status.meaning, " (status ", status.number, ")"});
    Problem problem = problem::probe_failed("cudnn", result);
    problem.fix = kInstallSteps;
    return problem;
  }
  return problem::probe_failed("cudnn", result);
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
  Problem problem = copy->library == "cudnn" ? explain_cudnn(result, *copy, driver)
                                             : problem::probe_failed(copy->library, result);
  if (const Strings strays = strays_in(result, set); !strays.empty()) {
    problem.cause +=
        join({" The test had also loaded ", listed(strays, 3), ", which tnr did not choose."});
  }
  return {index, copy, problem};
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
    Strings job{"test", backend, join({i})};
    for (const Copy* copy : set) add_files(job, copy->library, copy->files());
    const ProbeResult result = examiner.prober.run(job);
    const Strings passed = result.values("passed");
    // cuDNN looks for its optional parts only when it needs them, and takes any release's.
    const Strings strays = wants_cudnn ? strays_in(result, {choice.cudnn}) : Strings{};
    card.ready = is_among("card", passed);
    card.cudnn = is_among("cudnn", passed) && strays.empty();
    card.graphs = is_among("graphs", passed);
    if (!strays.empty()) {
      failures.push_back(
          {i, choice.cudnn, problem::parts_differ(*choice.cudnn, strays[0], "from another copy")});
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
                     const Diagnosis& diagnosis, size_t card, std::vector<Copy>& copies) {
  const bool can_sum = std::any_of(examiner.needs.begin(), examiner.needs.end(),
                                   [](const Strings& row) { return row[1] == "nccl"; });
  if (!diagnosis.ready() || !can_sum) return nullptr;
  for (Copy& copy : copies) {
    if (!copy.problems.empty()) continue;
    if (copy.cuda > driver.copy.version.major) {
      copy.problems.push_back(problem::nccl_too_new(copy, driver.copy));
      continue;
    }
    Strings job{"sum", backend, join({card})};
    for (const Library& library : diagnosis.libraries) {
      if (library.name != "cudnn") add_files(job, library.name, library.files);
    }
    add_files(job, "nccl", copy.files());
    ProbeResult result = examiner.prober.run(job);
    if (is_among("nccl", result.values("passed"))) return &copy;
    result.file = copy.path;
    copy.problems.push_back(problem::probe_failed("nccl", result));
  }
  return nullptr;
}

}  // namespace tnr::gpu
