#include "device/gpu/checkup.h"

#include "core/error.h"
#include "device/gpu/files.h"
#include "device/gpu/loader.h"
#include "device/gpu/trial.h"

namespace tnr::gpu {
namespace {

// Tests the best set. When that fails, the copy to blame is marked and the next best is tried; as
// a marked copy is never tested again, this ends.
Choice settle_on_set(const Examiner& examiner, const Places& places, Driver& driver,
                     std::vector<Copy>& copies, bool has_backend) {
  for (;;) {
    Choice choice = choose_set(copies, driver);
    if (!has_backend || !driver.copy.problems.empty() || !choice.is_usable) {
      for (Card& card : choice.cards) card.ready = card.cudnn = false;
      return choice;
    }
    const Trial trial = try_on_cards(examiner, backend_file(places), driver, choice);
    if (trial.blamed.empty()) {
      choice.cards = trial.cards;
      append(choice.problems, trial.problems);
      return choice;
    }
    if (trial.blamed == driver.copy.path) driver.copy.problems.push_back(trial.reason);
    for (Copy& copy : copies) {
      if (copy.path == trial.blamed) copy.problems.push_back(trial.reason);
    }
  }
}

std::string version_line(const Copy& copy) {
  if (copy.library != "driver") return copy.version_text();
  if (!copy.version.known()) return "unknown";
  const Version release = version_by_name(copy.path);
  return join({"CUDA ", copy.version.text(),
               release.minor < 0
                   ? ""
                   : join({" (driver ", file_name_of(real_path(copy.path)).substr(11), ")"})});
}

Library describe(const char* name, const Copy* chosen, const std::vector<Copy>& copies,
                 bool has_passed) {
  Library library;
  library.name = name;
  library.needed = needed_version(name);
  if (chosen == nullptr || chosen->path.empty()) return library;
  library.path = chosen->path;
  library.version = version_line(*chosen);
  library.missing = chosen->missing;
  if (has_passed) library.files = chosen->files();
  for (const Copy& copy : copies) {
    if (copy.library != name || &copy == chosen) continue;
    library.others.push_back(
        join({copy.path, ": version ", version_line(copy),
              copy.problems.empty() ? "" : ", unusable (" + copy.problems[0].code + ")"}));
  }
  return library;
}

Strings describe_folders(const Survey& survey) {
  Strings lines;
  for (const std::string& folder : survey.pointed) {
    if (!file_info(folder).is_folder) lines.push_back(folder + " (there is no such folder)");
  }
  for (const std::string& folder : survey.folders) lines.push_back(folder);
  return lines;
}

}  // namespace

Diagnosis check_up(Survey survey, const Places& places, const Waiting& waiting) {
  Examiner examiner{{"", waiting}, {}, survey.folders};
  const Problems backend_problems = examiner.examine_backend(places);
  std::vector<Copy> other_drivers;
  Driver driver = examiner.examine_drivers(survey.drivers, other_drivers);
  for (Copy& copy : survey.copies) {
    if (copy.library != "nccl") examiner.examine_library(copy, driver);
  }
  const Choice choice =
      settle_on_set(examiner, places, driver, survey.copies, backend_problems.empty());

  Diagnosis diagnosis;
  diagnosis.cards = choice.cards;
  diagnosis.searched = describe_folders(survey);
  diagnosis.libraries.push_back(describe("driver", &driver.copy, other_drivers, diagnosis.ready()));
  diagnosis.libraries.push_back(describe("nvrtc", choice.nvrtc, survey.copies, diagnosis.ready()));
  diagnosis.libraries.push_back(
      describe("cublas", choice.cublas, survey.copies, diagnosis.ready()));
  diagnosis.libraries.push_back(describe("cudnn", choice.cudnn, survey.copies, diagnosis.cudnn()));
  diagnosis.problems = driver.copy.problems;
  append(diagnosis.problems, backend_problems);
  append(diagnosis.problems, choice.problems);
  append(diagnosis.problems, choice.cudnn_problems);
  const Suitable suitable = suitable_for(choice, driver);
  for (Problem& problem : diagnosis.problems) {
    // One update should do, so it must go far enough for the libraries.
    if (problem.code == code::kDriverTooOld && driver.copy.version.major < kOldestCuda) {
      problem = problem::driver_too_old(driver.copy, suitable.cuda);
    }
    complete_fix(problem, suitable);
  }
  return diagnosis;
}

void check_nccl(Diagnosis& diagnosis, const Survey& survey, const Places& places, size_t card,
                const Waiting& waiting) {
  std::vector<Copy> copies, other_drivers;
  for (const Copy& copy : survey.copies) {
    if (copy.library == "nccl") copies.push_back(copy);
  }
  // Nothing needs NCCL, so having none is no problem.
  if (copies.empty()) return;
  Examiner examiner{{"", waiting}, {}, survey.folders};
  Driver driver;
  if (diagnosis.ready()) {
    examiner.examine_backend(places);
    driver = examiner.examine_drivers({diagnosis.libraries.at(0).path}, other_drivers);
  }
  for (Copy& copy : copies) examiner.examine_library(copy, driver);
  const Copy* working = try_nccl(examiner, backend_file(places), driver, diagnosis, card, copies);
  const Copy* best = &copies[0];
  for (const Copy& copy : copies) {
    if (!best->problems.empty() && copy.problems.empty()) best = &copy;
  }
  diagnosis.libraries.push_back(describe("nccl", best, copies, working != nullptr));
  for (Problem problem : best->problems) {
    complete_fix(problem, suitable_for({}, driver));
    diagnosis.problems.push_back(problem);
  }
}

}  // namespace tnr::gpu
