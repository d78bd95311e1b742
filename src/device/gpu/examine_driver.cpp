#include "device/gpu/examine.h"

#include "device/gpu/files.h"
#include "device/gpu/loader.h"

namespace tnr::gpu {
namespace {

Problems driver_problems(const Examiner& examiner, const Driver& driver,
                         const ProbeResult& result) {
  const Copy& copy = driver.copy;
  if (result.outcome == Outcome::not_started) return {};
  if (result.outcome == Outcome::error)
    return {examiner.explain_load(copy, copy.path, result.detail)};
  if (result.outcome != Outcome::done) return {problem::probe_failed("driver", result)};
  Problems problems;
  const Strings status = result.values("status");
  if (!status.empty() && status[0] != "0") {
    problems.push_back(problem::driver_refuses(copy, static_cast<int>(number_in(status[0]))));
  }
  if (copy.version.known() && copy.version.major < kOldestCuda) {
    problems.push_back(problem::driver_too_old(copy, kOldestCuda));
  }
  if (!problems.empty()) return problems;
  if (!status.empty() && driver.cards.empty()) return {problem::no_device(copy)};
  if (!copy.missing.empty()) return {problem::entry_points_missing(copy)};
  return {};
}

Driver examine_driver(const Examiner& examiner, const std::string& path) {
  Driver driver;
  Copy& copy = driver.copy;
  copy.library = "driver";
  copy.path = path;
  const Binary binary = read_binary(path);
  if (is_in_stubs(path)) {
    copy.problems.push_back(problem::driver_stub(path));
  } else if (!binary.is_sound()) {
    copy.problems.push_back(problem::bad_file("driver", path, binary));
  } else {
    copy.missing = examiner.missing_from("driver", binary);
    const ProbeResult result = examiner.prober.run({"driver", path});
    driver.opens = result.outcome == Outcome::done;
    for (const std::string& version : result.values("version"))
      copy.version = parse_version(version);
    for (const Strings& row : rows_named(result.rows, "card", 3)) {
      Card& card = driver.cards.emplace_back();
      card.name = row[1];
      card.capability = static_cast<int>(number_in(row[2]));
      card.memory = number_in(row[3]);
    }
    copy.problems = driver_problems(examiner, driver, result);
  }
  return driver;
}

// Whether this is not the computer's own driver, which may then come later on the path.
bool is_impostor(const Copy& driver) {
  if (driver.problems.empty()) return false;
  const std::string& found = driver.problems[0].code;
  return found == code::kDriverStub || found == code::kWrongArchitecture ||
         ends_with(folder_of(driver.path), "/compat");
}

}  // namespace

Problems Examiner::examine_backend(const Places& places) {
  const std::string probe = probe_file(places), backend = backend_file(places);
  Problems problems;
  for (const std::string& path : {backend, probe}) {
    if (!file_info(path).is_file) problems.push_back(problem::backend_missing(path));
  }
  if (!file_info(probe).is_file) return problems;
  prober.program = probe;
  const ProbeResult result = prober.run({"backend", backend});
  const bool probe_works = result.file != probe;
  if (!probe_works) prober.program.clear();
  if (probe_works && !problems.empty()) return problems;
  needs = rows_named(result.rows, "needs", 2);
  const std::string damage = probe_works ? read_binary(backend).damage : "";
  if (!damage.empty()) {
    problems.push_back(problem::backend_stale(backend, "it " + damage));
  } else if (result.outcome == Outcome::crashed || result.outcome == Outcome::hung) {
    problems.push_back(problem::probe_failed("tnr", result));
  } else if (result.outcome != Outcome::done) {
    problems.push_back(problem::backend_stale(result.file, result.detail));
  }
  return problems;
}

Driver Examiner::examine_drivers(const Strings& paths, std::vector<Copy>& passed_over) const {
  std::vector<Driver> tried;
  for (const std::string& path : paths) {
    if (!is_impostor(tried.emplace_back(examine_driver(*this, path)).copy)) break;
  }
  if (tried.empty()) {
    Driver none;
    none.copy.library = "driver";
    none.copy.problems.push_back(problem::driver_missing());
    return none;
  }
  const Driver& taken = is_impostor(tried.back().copy) ? tried.front() : tried.back();
  for (const Driver& driver : tried) {
    if (&driver != &taken) passed_over.push_back(driver.copy);
  }
  return taken;
}

}  // namespace tnr::gpu
