#include "device/gpu/prober.h"

#include <chrono>

#include "device/gpu/platform.h"

namespace tnr::gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLongestLine = 1 << 16;
constexpr size_t kMostRows = 10000;
constexpr size_t kLongestOutput = 240;
// What a dead probe left in the pipe takes a few reads; a grandchild may write for ever.
constexpr int kReadsAfterEnding = 32;

// Sorts the probe's stream into rows and stray output, in bounded memory.
class Listener {
 public:
  explicit Listener(ProbeResult& result) : result_(result) {}

  void hear(const std::string& text) {
    for (const char letter : text) {
      if (letter == '\n') {
        end_line();
      } else if (line_.size() < kLongestLine) {
        line_ += letter;
      }
    }
  }

  void end_line() {
    if (starts_with(line_, kRowMark)) {
      take(row_of(line_.substr(std::string_view(kRowMark).size())));
    } else if (line_.find_first_not_of(" \t\r") != std::string::npos) {
      keep_output();
    }
    line_.clear();
  }

  bool has_finished() const { return has_finished_; }
  bool is_overdue() const {
    return Clock::now() - step_began_ > std::chrono::seconds(result_.seconds);
  }

 private:
  void take(const Strings& row) {
    if (has_finished_ || result_.rows.size() >= kMostRows) return;
    result_.rows.push_back(row);
    if (row[0] == "step" && row.size() == 4) {
      result_.step = row[1];
      result_.file = row[2];
      result_.seconds = static_cast<int>(number_in(row[3]));
      result_.output.clear();
      step_began_ = Clock::now();
    } else if (row[0] == "done" || row[0] == "error") {
      has_finished_ = true;
      result_.outcome = row[0] == "done" ? Outcome::done : Outcome::error;
      if (row.size() > 1) result_.detail = row[1];
    }
  }

  void keep_output() {
    std::string& output = result_.output;
    if (!output.empty()) output += ' ';
    for (const char letter : std::string_view(line_).substr(0, kLongestOutput)) {
      if (letter != '\r') output += letter >= ' ' && letter <= '~' ? letter : '?';
    }
    if (output.size() > kLongestOutput) output.erase(0, output.size() - kLongestOutput);
  }

  ProbeResult& result_;
  std::string line_;
  Clock::time_point step_began_ = Clock::now();
  bool has_finished_ = false;
};

}  // namespace

Strings ProbeResult::values(const char* kind) const {
  Strings found;
  for (const Strings& row : rows_named(rows, kind, 1)) found.push_back(row[1]);
  return found;
}

ProbeResult run_probe(const std::string& program, const Strings& job, const Waiting& waiting) {
  ProbeResult result;
  result.file = program;
  Strings words;
  for (const std::string& word : job) words.push_back(escaped(word));
  const std::unique_ptr<Child> child = start_child(program, words, result.detail);
  if (!child) return result;
  Listener listener(result);
  std::string ending;
  while (!listener.has_finished() && ending.empty() && !listener.is_overdue()) {
    if (waiting) waiting();
    listener.hear(child->read());
    ending = child->ending();
  }
  for (int i = 0; i < kReadsAfterEnding && !listener.has_finished(); ++i) {
    const std::string text = child->read();
    if (text.empty()) break;
    listener.hear(text);
  }
  listener.end_line();
  if (listener.has_finished()) return result;
  result.outcome = ending.empty() ? Outcome::hung : Outcome::crashed;
  result.detail = ending;
  return result;
}

ProbeResult Prober::run(const Strings& job) const {
  if (program.empty()) return {};
  for (Strings slow;;) {
    ProbeResult result = run_probe(program, job, waiting);
    if (result.outcome != Outcome::hung || result.step != kLoading || is_among(result.file, slow))
      return result;
    slow.push_back(result.file);
  }
}

}  // namespace tnr::gpu
