#include "device/gpu/doctor.h"

#include <utility>

#include "core/error.h"
#include "core/process.h"
#include "device/gpu/checkup.h"
#include "device/gpu/loader.h"
#include "device/gpu/requirements.h"
#include "device/gpu/search.h"
#include "device/gpu/verdict_cache.h"

namespace tnr::gpu {
namespace {

// Libraries cannot be unloaded, so which are in use is a fact about the whole process.
struct Session {
  Places places;
  std::optional<Verdict> latest;
  std::optional<Diagnosis> in_use;
  Rows tested;       // the files as they were then
  int64_t user = 0;  // the process that attached them
  size_t card = 0;   // the last that was opened
  bool has_tried_nccl = false;
};

Session& session() {
  static auto* const state = new Session;
  return *state;
}

bool is_forked() { return session().in_use && session().user != process_id(); }

// A verdict is about the files. This adds what is peculiar to the process.
Diagnosis for_this_process(Diagnosis diagnosis) {
  const std::optional<Diagnosis>& in_use = session().in_use;
  if (is_forked()) {
    diagnosis.problems.insert(diagnosis.problems.begin(),
                              problem::forked(in_use->libraries.at(0).path));
    for (Card& card : diagnosis.cards) card.ready = card.cudnn = false;
  }
  if (in_use && !in_use->cudnn() && diagnosis.cudnn()) {
    diagnosis.problems.push_back(problem::started_without(*diagnosis.library("cudnn")));
    for (Card& card : diagnosis.cards) card.cudnn = false;
  }
  return diagnosis;
}

Diagnosis without_driver(const Strings& stubs) {
  Diagnosis diagnosis;
  diagnosis.problems.push_back(stubs.empty() ? problem::driver_missing()
                                             : problem::driver_stub(stubs[0]));
  complete_fix(diagnosis.problems[0], {});
  return diagnosis;
}

// `configure` leaves this file in place of the CUDA library and the probe.
bool is_built_without_cuda() {
  return file_info(session().places.backends + "/without-cuda").is_file;
}

Diagnosis without_cuda() {
  Diagnosis diagnosis;
  diagnosis.problems.push_back(problem::built_without_cuda());
  return diagnosis;
}

Diagnosis examine_afresh(const Survey& survey, const Waiting& waiting, bool with_nccl = false) {
  // R may run other code while it waits, so nothing here refers into the session.
  const Places places = session().places;
  Verdict verdict{stamps_of(survey, places), {}};
  verdict.diagnosis = check_up(survey, places, waiting);
  if (with_nccl) {
    const std::vector<Card>& cards = verdict.diagnosis.cards;
    size_t card = 0;
    while (card < cards.size() && !cards[card].ready) ++card;
    check_nccl(verdict.diagnosis, survey, places, card, waiting);
  }
  verdict.diagnosis.changes = changes_since_good(places, verdict);
  if (has_real_driver(survey.drivers) || !survey.pointed.empty()) keep_verdict(places, verdict);
  session().latest = verdict;
  return verdict.diagnosis;
}

bool still_holds(const std::optional<Verdict>& verdict, const Rows& stamps) {
  if (!verdict || verdict->stamps != stamps) return false;
  for (const Library& library : verdict->diagnosis.libraries) {
    if (library.name != "nccl" && !rivals_of(library.files).empty()) return false;
  }
  return true;
}

// A fault that may pass is remembered for the session, so that each fit does not wait for it
// again, unless the user `insists` on a GPU.
Diagnosis verdict_in_force(const Waiting& waiting, bool insists) {
  Session& state = session();
  if (is_built_without_cuda()) return without_cuda();
  if (state.in_use) return for_this_process(*state.in_use);
  if (const Strings drivers = find_drivers(state.places); !has_real_driver(drivers)) {
    return without_driver(drivers);
  }
  const Survey survey = survey_files(state.places);
  const Rows stamps = stamps_of(survey, state.places);
  if (still_holds(state.latest, stamps)) {
    const Diagnosis& latest = state.latest->diagnosis;
    if (!insists || latest.ready() || is_lasting(latest)) return latest;
  }
  const std::optional<Verdict> last = last_verdict(state.places);
  if (!still_holds(last, stamps) || !is_lasting(last->diagnosis))
    return examine_afresh(survey, waiting);
  state.latest = last;
  return last->diagnosis;
}

// The first cuDNN's problem, unless some copy's names look right.
Problems cudnn_problems_by_name(const Survey& survey) {
  Problems first;
  for (Copy copy : survey.copies) {
    if (copy.library != "cudnn") continue;
    if (version_problems(copy).empty() && part_problems(copy).empty()) return {};
    if (!first.empty()) continue;
    // An older cuDNN that was renamed seems to lack parts, but its header has its true name.
    copy.built_as = parse_file_name(read_binary(copy.path).own_name).version;
    first = version_problems(copy);
    if (first.empty()) first = part_problems(copy);
  }
  return first;
}

[[noreturn]] void refuse(const Diagnosis& diagnosis, int index) {
  const auto card = static_cast<size_t>(index);
  std::string cause = diagnosis.problems.empty() ? "" : diagnosis.problems[0].cause;
  if (diagnosis.ready() && card < diagnosis.cards.size()) {
    cause = diagnosis.cards[card].trouble;
  } else if (diagnosis.ready()) {
    const size_t count = diagnosis.cards.size();
    cause = join(
        {"The driver sees ", count, count == 1 ? " GPU" : " GPUs", ", and they count from 0."});
  }
  const std::string change = diagnosis.ready() || diagnosis.changes.empty()
                                 ? ""
                                 : "\nIt worked before. " + diagnosis.changes[0];
  fail(ErrorKind::device, {"The device \"cuda:", index, "\" cannot be used. ", cause, change,
                           "\nRun `tnr_doctor()` to see how to fix it, or use device = \"cpu\"."});
}

bool is_ready(const Diagnosis& diagnosis, int index) {
  return index >= 0 && static_cast<size_t>(index) < diagnosis.cards.size() &&
         diagnosis.cards[index].ready;
}

// NCCL's files, once a group wants them; none unless it has passed its test. A file that has
// changed since then could end the process, and a rival would be mixed with it.
Strings tested_nccl() {
  Session& state = session();
  const Survey survey = survey_files(state.places);
  const Rows stamps = stamps_of(survey, state.places);
  if (state.latest && state.latest->stamps == stamps && state.latest->diagnosis.nccl()) {
    const Strings& files = state.latest->diagnosis.library("nccl")->files;
    if (rivals_of(files).empty()) return files;
  }
  if (!state.in_use || std::exchange(state.has_tried_nccl, true)) return {};
  Diagnosis diagnosis = *state.in_use;
  if (diagnosis.library("nccl") != nullptr) diagnosis.libraries.pop_back();
  while (!diagnosis.problems.empty() && diagnosis.problems.back().library == "nccl")
    diagnosis.problems.pop_back();
  check_nccl(diagnosis, survey, state.places, state.card, {});
  if (!diagnosis.nccl()) return {};
  if (stamps == state.tested) keep_verdict(state.places, {stamps, diagnosis});
  return diagnosis.library("nccl")->files;
}

std::unique_ptr<Device> start_card(const Diagnosis& diagnosis, int index) {
  Session& state = session();
  const std::string file = backend_file(state.places);
  const tnr_backend& backend = open_backend(file);
  if (!state.in_use) {
    const std::string& cache = state.places.cache;
    attach_libraries(backend, diagnosis.libraries, cache.empty() ? "" : cache + "/kernels", nullptr,
                     tested_nccl);
    state.in_use = diagnosis;
    if (state.latest) state.tested = state.latest->stamps;
    state.user = process_id();
  }
  auto device = std::make_unique<Device>(backend, index, join({"cuda:", index}));
  state.card = index;
  const Card& card = diagnosis.cards[index];
  if (diagnosis.cudnn() && !card.cudnn) device->set_option("cudnn", 0);
  if (!card.graphs) device->set_option("graphs", 0);
  return device;
}

}  // namespace

void set_places(const Places& places) { session().places = places; }

bool has_driver() { return has_real_driver(find_drivers(session().places)); }

std::string startup_notice() {
  const Places& places = session().places;
  if (is_built_without_cuda() || (pointed_folders(places).empty() && !has_driver())) return {};
  const Survey survey = survey_files(places);
  const std::optional<Verdict> last = last_verdict(places);
  const bool is_current = last && last->stamps == stamps_of(survey, places);
  for (const Problem& problem :
       is_current ? last->diagnosis.problems : cudnn_problems_by_name(survey)) {
    if (problem.library != "cudnn" || problem.code == code::kCudnnMissing ||
        problem.code == code::kAlreadyLoaded || (is_current && last->diagnosis.cudnn())) {
      continue;
    }
    const bool has_versions = problem.code == code::kCudnnVersion;
    const std::string found =
        is_current ? last->diagnosis.library("cudnn")->version : problem.found;
    return join({"tnr: ", problem.cause,
                 has_versions
                     ? ""
                     : join({" (Found: ", found, "; needed: ", needed_version("cudnn"), ".)"}),
                 "\ntnr works without cuDNN. Run tnr_doctor() to see how to fix it."});
  }
  return {};
}

Diagnosis diagnose(const Waiting& waiting) {
  if (is_built_without_cuda()) return without_cuda();
  return for_this_process(examine_afresh(survey_files(session().places), waiting, true));
}

Diagnosis current_diagnosis(const Waiting& waiting) { return verdict_in_force(waiting, false); }

std::unique_ptr<Device> open_card(int index, const Waiting& waiting) {
  refuse_if_forked();
  const Diagnosis diagnosis = verdict_in_force(waiting, true);
  if (!is_ready(diagnosis, index)) refuse(diagnosis, index);
  try {
    return start_card(diagnosis, index);
  } catch (const Error&) {
    // The verdict has gone out of date in a way that no file shows, as after a suspend.
    const Diagnosis fresh = examine_afresh(survey_files(session().places), waiting);
    if (!is_ready(fresh, index)) refuse(fresh, index);
    throw;
  }
}

void refuse_if_forked() {
  if (!is_forked()) return;
  const Problem forked = problem::forked("");
  fail(ErrorKind::device, {forked.cause, "\n", forked.fix, " See `tnr_doctor()`."});
}

const tnr_backend* cuda_backend() {
  const std::string path = backend_file(session().places);
  // Opening a file that has been cut short would end the process.
  if (!read_binary(path).damage.empty()) return nullptr;
  try {
    return &open_backend(path);
  } catch (const Error&) {
    return nullptr;
  }
}

void remember_folder(const std::string& folder) { set_remembered_folder(session().places, folder); }

}  // namespace tnr::gpu
