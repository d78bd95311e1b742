#include "device/gpu/examine.h"

#include "core/error.h"
#include "device/gpu/files.h"
#include "device/gpu/requirements.h"
#include "device/gpu/search.h"

namespace tnr::gpu {
namespace {

// Finds what a file needs where the loader would not look, so that nobody has to move it.
void note_needs(Copy& copy, const std::string& path, const Binary& binary, const Strings& folders,
                const Strings& system) {
  for (const std::string& name : binary.needed) {
    const FileName parsed = parse_file_name(name);
    if (copy.library == "cudnn" && parsed.library == "cublas") copy.cuda = parsed.version.major;
    if (!is_from_others(name) || !find_in(system, name).empty()) continue;
    std::string found = find_in({folder_of(path)}, name);
    if (found.empty()) found = find_in(folders, name);
    if (!found.empty()) add_once(copy.dependencies, found);
  }
}

// Returns the files that are fit to be opened.
Strings read_headers(const Examiner& examiner, Copy& copy) {
  const Strings system = loader_folders();
  Strings sound;
  for (const std::string& path : copy.files()) {
    const Binary binary = read_binary(path);
    if (!binary.is_sound()) {
      // One fault of this kind says enough, and the main file's says most.
      if (copy.problems.empty() || path == copy.path) {
        copy.problems = {problem::bad_file(copy.library, path, binary)};
      }
      continue;
    }
    sound.push_back(path);
    note_needs(copy, path, binary, examiner.folders, system);
    if (path != copy.path) continue;
    copy.missing = examiner.missing_from(copy.library, binary);
    copy.built_as = parse_file_name(binary.own_name).version;
  }
  return sound;
}

// The first of the copy's kind of files that the loader took from somewhere else.
std::string borrowed_part(const Copy& copy, const Strings& mapped) {
  for (const std::string& path : mapped) {
    if (parse_file_name(path).library == copy.library && !is_same_as_any(path, copy.files()))
      return path;
  }
  return {};
}

// NCCL holds its own CUDA runtime, and no call says which. Its banner does, in the first few
// megabytes: "NCCL version 2.28.9+cuda13.0".
void read_banner(Copy& nccl) {
  const std::string start = read_text(nccl.path, size_t{16} << 20), words = "NCCL version ";
  for (size_t at = start.find(words); at != std::string::npos; at = start.find(words, at + 1)) {
    const Strings sides = split(start.substr(at + words.size(), 24), '+');
    if (sides.size() < 2 || !starts_with(sides[1], "cuda")) continue;
    if (!nccl.version.known()) nccl.version = parse_version(sides[0]);
    nccl.cuda = static_cast<int>(number_in(sides[1].substr(4)));
    return;
  }
}

// cuDNN's graph part comes first and speaks for it; otherwise the main file does. Main files pass
// the question on to a part, so an answer does not count once a part has been borrowed.
void take_version(Copy& copy, const ProbeResult& result) {
  const bool is_cudnn = copy.library == "cudnn";
  Strings mapped;
  for (const Strings& row : result.rows) {
    if (row.size() == 2 && row[0] == "mapped") add_once(mapped, row[1]);
    if (row.size() == 2 && row[0] == "capability") {
      copy.capabilities.push_back(static_cast<int>(number_in(row[1])));
    }
    if (row.size() == 2 && row[0] == "cuda" && copy.version.known()) {
      copy.cuda = static_cast<int>(number_in(row[1]));
    }
    if (row.size() != 3 || row[0] != "version" || copy.version.known()) continue;
    if (borrowed_part(copy, mapped).empty() && (is_cudnn || row[1] == copy.path)) {
      copy.version = parse_version(row[2]);
    }
  }
  // The real cuBLAS gives cuBLASLt's version, so a full name says more about the main file.
  const Version named = version_by_name(copy.path);
  if (copy.library == "cublas" && named.patch >= 0 && !copy.parts.empty() &&
      version_by_name(copy.parts[0]).text() == copy.version.text()) {
    copy.version = named;
  }
  if (copy.library == "nccl") {
    read_banner(copy);
  } else if (!is_cudnn) {
    copy.cuda = copy.best_version().major;
  }
}

void keep_matching_builtins(Copy& copy) {
  if (copy.library != "nvrtc" || !copy.version.known()) return;
  Strings matching;
  for (const std::string& path : copy.parts) {
    if (version_by_name(path).minor == copy.version.minor) matching.push_back(path);
  }
  copy.parts = matching;
}

// cuBLAS gives its companion's version as its own, so only the files' names can tell them apart.
Problems pair_problems(Copy cublas) {
  cublas.version = version_by_name(cublas.path);
  const Version companion = version_by_name(cublas.parts.at(0));
  const bool are_full = cublas.version.patch >= 0 && companion.patch >= 0;
  if (!are_full || companion.text() == cublas.version.text()) return {};
  return {problem::parts_differ(cublas, cublas.parts[0], companion.text())};
}

Problems mixing_problems(const Copy& copy, const ProbeResult& result) {
  for (const Strings& row : rows_named(result.rows, "version", 2)) {
    if (copy.version.known() && row[2] != copy.version.text()) {
      return {problem::parts_differ(copy, row[1], row[2])};
    }
  }
  const Version named = version_by_name(copy.path);
  for (const std::string& part : copy.parts) {
    const Version other = version_by_name(part);
    if (named.patch >= 0 && other.patch >= 0 && other.text() != named.text()) {
      return {problem::parts_differ(copy, part, other.text())};
    }
  }
  if (copy.library == "cublas") return pair_problems(copy);
  for (const std::string& part : result.values("mismatch")) {
    return {problem::parts_differ(copy, part, "another release")};
  }
  const std::string borrowed =
      copy.library == "cudnn" ? borrowed_part(copy, result.values("mapped")) : "";
  if (!borrowed.empty()) return {problem::parts_differ(copy, borrowed, "from another copy")};
  return {};
}

// Such a file cannot open by itself. The test on the card opens it after what it needs.
bool needs_another_library(const std::string& path, const Strings& opened) {
  for (const std::string& name : read_binary(path).needed) {
    const FileName needed = parse_file_name(name);
    bool is_met = needed.library.empty();
    for (const std::string& other : opened) {
      const FileName have = parse_file_name(other);
      is_met = is_met || (have.library == needed.library && have.part == needed.part);
    }
    if (!is_met) return true;
  }
  return false;
}

std::vector<UnmetImport> unmet_in(const Copy& copy, const std::string& path) {
  return unmet_imports(path, {copy.files(), loader_folders(), windows_folder()});
}

// Wine loads such a file, and ends the process when the entry point is called. What Windows' own
// files offer is left to the loader, which can redirect a request for one.
Problems hidden_import_problems(const Copy& copy) {
  for (const std::string& path : kWindows ? copy.files() : Strings{}) {
    for (const UnmetImport& unmet : unmet_in(copy, path)) {
      if (unmet.provider.empty() || folder_of(unmet.provider) == windows_folder()) continue;
      return {problem::import_missing(copy.library, unmet)};
    }
  }
  return {};
}

// Follows what `path` needs from others, to the first file that is absent, damaged or for another
// kind of computer.
Problems dependency_problems(const Copy& copy, const std::string& path) {
  Strings places = loader_folders(), files{path};
  for (const std::string& file : copy.files()) add_once(places, folder_of(file));
  for (size_t i = 0; i < files.size(); ++i) {
    const Binary binary = read_binary(files[i]);
    if (!binary.is_sound()) return {problem::bad_dependency(copy.library, path, files[i], binary)};
    if (kWindows && folder_of(files[i]) == windows_folder()) continue;
    Strings absent;
    for (const std::string& name : binary.needed) {
      if (!is_from_others(name)) continue;
      std::string found = find_in(places, name);
      for (const std::string& folder : places) {
        const std::string unfit = join({folder, "/", name});
        if (found.empty() && file_info(unfit).is_file) found = unfit;
      }
      add_once(found.empty() ? absent : files, found.empty() ? name : found);
    }
    if (!absent.empty()) return {problem::dependency_missing(copy.library, files[i], absent)};
  }
  return {};
}

// A file that is cut short kills the loader, which was then busy with the file that needs it.
Problem explain_crash(const Copy& copy, const ProbeResult& result) {
  if (result.step == kLoading) {
    for (const Problem& problem : dependency_problems(copy, result.file)) {
      if (problem.code == code::kFileDamaged) return problem;
    }
  }
  return problem::probe_failed(copy.library, result);
}

Problems loading_problems(const Examiner& examiner, const Copy& copy, const ProbeResult& result,
                          Strings opened) {
  for (const Strings& row : rows_named(result.rows, "unloadable", 2)) {
    const Problem problem = examiner.explain_load(copy, row[1], row[2]);
    const bool is_named = is_among(problem.code, {code::kDependencyMissing, code::kImportMissing,
                                                  code::kWrongArchitecture, code::kFileDamaged});
    if (is_named || !needs_another_library(row[1], opened)) return {problem};
    for (std::string& path : opened) {
      if (path == row[1]) path.clear();
    }
  }
  return hidden_import_problems(copy);
}

ProbeResult ask_copy(const Prober& prober, const std::string& library, const Strings& files) {
  Strings job{"versions", library};
  for (const std::string& path : files) job.push_back(path);
  return files.empty() ? ProbeResult{} : prober.run(job);
}

Problems rival_problems(const Prober& prober, const Copy& copy) {
  const Strings rivals = rivals_of(copy.files());
  if (rivals.empty()) return {};
  Copy rival;
  rival.library = copy.library;
  rival.path = rivals[0];
  for (const std::string& path : rivals) {
    if (parse_file_name(path).part.empty()) rival.path = path;
  }
  for (const Strings& row : rows_named(ask_copy(prober, copy.library, rivals).rows, "version", 2)) {
    rival.version = parse_version(row[2]);
  }
  return {problem::already_loaded(copy, rival)};
}

}  // namespace

void append(Problems& problems, const Problems& more) {
  for (const Problem& problem : more) problems.push_back(problem);
}

Strings Examiner::missing_from(const std::string& library, const Binary& binary) const {
  Strings missing;
  for (const Strings& row : needs) {
    if (row[1] == library && binary.lists_exports && !is_among(row[2], binary.exported)) {
      missing.push_back(row[2]);
    }
  }
  return missing;
}

Problem Examiner::explain_load(const Copy& copy, const std::string& path,
                               const std::string& reason) const {
  for (const Problem& problem : dependency_problems(copy, path)) return problem;
  // The GNU loader's words for a runtime that is too old: version `GLIBCXX_3.4.30' not found
  if (const size_t at = reason.find("version `"); at != std::string::npos) {
    const std::string name = reason.substr(at + 9, reason.find('\'', at) - at - 9);
    if (is_from_others(name)) return problem::dependency_missing(copy.library, path, {name});
  }
  if (const std::vector<UnmetImport> all = unmet_in(copy, path); !all.empty()) {
    const UnmetImport& unmet = all[0];
    return unmet.provider.empty()
               ? problem::dependency_missing(copy.library, unmet.wanted_by, {unmet.name})
               : problem::import_missing(copy.library, unmet);
  }
  const bool is_mixed = contains(reason, "undefined symbol") && !copy.parts.empty();
  if (is_mixed && copy.library == "cudnn")
    return problem::parts_differ(copy, path, "another release");
  if (is_mixed && copy.library == "cublas" && path == copy.path) {
    return problem::parts_differ(copy, copy.parts[0], "another release");
  }
  return problem::load_failed(copy.library, path, reason);
}

void Examiner::examine_library(Copy& copy, const Driver& driver) const {
  const Strings sound = read_headers(*this, copy);
  Strings files = driver.opens ? Strings{driver.copy.path} : Strings{};
  for (const std::string& path : copy.dependencies) files.push_back(path);
  for (const std::string& path : sound) files.push_back(path);
  // NCCL is large, and of no use without a driver, so its banner then speaks for it.
  const bool is_asked = !sound.empty() && (driver.opens || copy.library != "nccl");
  const ProbeResult result = !is_asked ? ProbeResult{} : ask_copy(prober, copy.library, files);
  take_version(copy, result);
  keep_matching_builtins(copy);
  // Another major version is bound to lack entry points.
  if (!version_problems(copy).empty()) copy.missing.clear();
  if (const Problems wrong = version_problems(copy); !wrong.empty() && copy.version.known()) {
    copy.problems = wrong;
    return;
  }
  const bool is_damaged = !copy.problems.empty();
  const Problems lacking = part_problems(copy);
  // A library that lacks a part is expected to give up when it is asked something.
  const bool may_crash = is_damaged || (!lacking.empty() && result.step == kAsking);
  if (result.outcome == Outcome::hung || (result.outcome == Outcome::crashed && !may_crash)) {
    copy.problems.push_back(explain_crash(copy, result));
  }
  if (!is_damaged) append(copy.problems, loading_problems(*this, copy, result, files));
  if (const Problems wrong = version_problems(copy); !wrong.empty())
    return append(copy.problems, wrong);
  if (!copy.missing.empty()) copy.problems.push_back(problem::entry_points_missing(copy));
  if (!is_damaged) append(copy.problems, lacking);
  if (copy.problems.empty()) copy.problems = mixing_problems(copy, result);
  if (copy.problems.empty()) copy.problems = rival_problems(prober, copy);
}

}  // namespace tnr::gpu
