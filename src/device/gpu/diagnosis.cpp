#include "device/gpu/diagnosis.h"

#include "core/error.h"
#include "device/gpu/problems.h"

namespace tnr::gpu {
namespace {

class Report {
 public:
  void heading(const char* title) { text.append("\n").append(title) += '\n'; }
  void line(int depth, std::initializer_list<Text> pieces) {
    text.append(depth, ' ').append(join(pieces)) += '\n';
  }
  void section(const char* title, const Strings& lines) {
    if (!lines.empty()) heading(title);
    for (const std::string& each : lines) line(2, {each});
  }

  std::string text;
};

void add_library(Report& report, const Library& library) {
  const std::string title = title_of(library.name);
  if (library.path.empty())
    return report.line(2, {title, ": not found (needed: ", library.needed, ")"});
  report.line(2, {title, ": ", library.version, " (needed: ", library.needed, ")"});
  report.line(4, {"File: ", library.path});
  if (!library.missing.empty())
    report.line(4, {"Missing entry points: ", joined(library.missing, ", ")});
  for (const std::string& other : library.others) report.line(4, {"Also seen: ", other});
}

void add_card(Report& report, const Card& card, size_t index) {
  const char* state = !card.ready ? "not usable" : card.cudnn ? "ready" : "ready, without cuDNN";
  report.line(
      2, {"GPU ", describe_card(card, index), ", ",
          describe_bytes(static_cast<double>(card.memory)), ": ", state,
          card.ready && !card.graphs ? "; CUDA graphs failed their test, so small steps are slower"
                                     : ""});
}

// Problems in a row that have one fix share it.
void add_fixes(Report& report, const Problems& problems) {
  if (problems.empty()) return;
  report.heading("What to do, in this order");
  for (size_t i = 0; i < problems.size(); ++i) {
    report.line(2, {i + 1, ". ", problems[i].cause, " [", problems[i].code, "]"});
    if (i + 1 < problems.size() && problems[i + 1].fix == problems[i].fix) continue;
    for (const std::string& step : split(problems[i].fix, '\n')) report.line(5, {"- ", step});
  }
  report.line(2, {"Then run tnr_doctor() again."});
}

// A cause as the second half of a sentence.
std::string as_clause(std::string cause) {
  for (const char* word : {"No ", "The ", "This ", "On "}) {
    if (starts_with(cause, word)) cause[0] = static_cast<char>(cause[0] - 'A' + 'a');
  }
  return cause;
}

}  // namespace

bool Diagnosis::ready() const {
  for (const Card& card : cards) {
    if (card.ready) return true;
  }
  return false;
}

bool Diagnosis::cudnn() const {
  for (const Card& card : cards) {
    if (card.ready && card.cudnn) return true;
  }
  return false;
}

bool Diagnosis::nccl() const {
  const Library* found = library("nccl");
  return ready() && found != nullptr && !found->files.empty();
}

const Library* Diagnosis::library(const std::string& name) const {
  for (const Library& each : libraries) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

std::string verdict_of(const Diagnosis& diagnosis) {
  if (diagnosis.cudnn()) return "The GPU is ready.";
  const bool is_ready = diagnosis.ready();
  const char* opening = is_ready ? "The GPU is ready, but without cuDNN" : "tnr cannot use a GPU";
  for (const Problem& problem : diagnosis.problems) {
    if (is_ready == (problem.library == "cudnn"))
      return join({opening, ": ", as_clause(problem.cause)});
  }
  return join({opening, "."});
}

std::string report_of(const Diagnosis& diagnosis) {
  Report report;
  report.line(0, {verdict_of(diagnosis)});
  if (!diagnosis.ready()) report.line(0, {"Everything in tnr still works on the CPU."});
  report.section("What has changed since it last worked", diagnosis.changes);
  if (!diagnosis.libraries.empty()) report.heading("What tnr found");
  bool lacks_library = false;
  for (const Library& library : diagnosis.libraries) {
    add_library(report, library);
    if (library.name != "driver") {
      lacks_library = lacks_library || library.path.empty();
      continue;
    }
    for (size_t i = 0; i < diagnosis.cards.size(); ++i) add_card(report, diagnosis.cards[i], i);
  }
  if (!kWindows && diagnosis.ready() && diagnosis.library("nccl") == nullptr) {
    report.line(2, {"NCCL: not found (optional: it speeds up training on several GPUs)"});
  }
  if (lacks_library) report.section("Folders searched", diagnosis.searched);
  add_fixes(report, diagnosis.problems);
  return report.text;
}

}  // namespace tnr::gpu
