#include "device/gpu/verdict_cache.h"

#include "core/error.h"
#include "device/gpu/codes.h"
#include "device/gpu/files.h"
#include "device/gpu/loader.h"

namespace tnr::gpu {
namespace {

constexpr const char* kLastFile = "/gpu-verdict";
constexpr const char* kGoodFile = "/gpu-last-good";
constexpr size_t kMostChanges = 8;

// FNV-1a. The number before it is the format's version.
std::string seal_of(std::string_view text) {
  uint32_t hash = 2166136261U;
  for (const unsigned char letter : text) hash = (hash ^ letter) * 16777619U;
  return join({"tnr-verdict 1 ", hash, "\n"});
}

std::string packed(const Strings& texts) { return texts.empty() ? "" : line_of(texts); }

Strings unpacked(const std::string& field) {
  return field.empty() ? Strings{} : row_of(std::string_view(field).substr(0, field.size() - 1));
}

std::string text_of(const Verdict& verdict) {
  std::string text;
  for (const Strings& stamp : verdict.stamps) text += line_of(stamp);
  const Diagnosis& diagnosis = verdict.diagnosis;
  for (const Library& it : diagnosis.libraries) {
    text += line_of({"library", it.name, it.path, it.version, it.needed, packed(it.missing),
                     packed(it.others), packed(it.files)});
  }
  for (const Card& it : diagnosis.cards) {
    text += line_of({"card", it.name, join({it.capability}), join({it.memory}),
                     join({it.ready, it.cudnn, it.graphs}), it.trouble});
  }
  for (const Problem& it : diagnosis.problems) {
    text +=
        line_of({"problem", it.code, it.library, it.path, it.found, it.needed, it.cause, it.fix});
  }
  text += line_of({"notes", packed(diagnosis.searched), packed(diagnosis.changes)});
  return seal_of(text) + text;
}

std::optional<Verdict> read_verdict(const Places& places, const char* name) {
  const std::string whole = places.cache.empty() ? "" : read_text(places.cache + name);
  const std::string text = whole.substr(whole.find('\n') + 1);
  if (seal_of(text) + text != whole) return std::nullopt;
  Rows rows;
  for (const std::string& line : split(text, '\n')) rows.push_back(row_of(line));
  Verdict verdict{rows_named(rows, "stamp", 2), {}};
  Diagnosis& diagnosis = verdict.diagnosis;
  for (const Strings& it : rows_named(rows, "library", 7)) {
    diagnosis.libraries.push_back(
        {it[1], it[2], it[3], it[4], unpacked(it[5]), unpacked(it[6]), unpacked(it[7])});
  }
  for (const Strings& it : rows_named(rows, "card", 5)) {
    const int64_t passed = number_in(it[4]);
    diagnosis.cards.push_back({it[1], static_cast<int>(number_in(it[2])), number_in(it[3]),
                               passed / 100 == 1, passed / 10 % 10 == 1, passed % 10 == 1, it[5]});
  }
  for (const Strings& it : rows_named(rows, "problem", 7)) {
    diagnosis.problems.push_back({it[1], it[2], it[3], it[4], it[5], it[6], it[7]});
  }
  for (const Strings& it : rows_named(rows, "notes", 2)) {
    diagnosis.searched = unpacked(it[1]);
    diagnosis.changes = unpacked(it[2]);
  }
  return verdict;
}

int merit_of(const Diagnosis& diagnosis) {
  return (diagnosis.cudnn() ? 4 : diagnosis.ready() ? 2 : 0) + (diagnosis.nccl() ? 1 : 0);
}

std::string stamp_in(const Rows& stamps, const std::string& name) {
  for (const Strings& stamp : stamps) {
    if (stamp[1] == name) return stamp[2];
  }
  return {};
}

std::string describe_change(const std::string& name, const std::string& was,
                            const std::string& is) {
  if (contains(name, "/")) {
    if (!is.empty()) return name + (was.empty() ? " is new to tnr." : " has changed.");
    return name + (file_info(name).is_file ? " is no longer where tnr looks." : " is gone.");
  }
  const auto shown = [](const std::string& value) {
    return value.empty() ? "not set" : join({"\"", value, "\""});
  };
  return join({name, " was ", shown(was), ", and is now ", shown(is), "."});
}

}  // namespace

std::string file_stamp(const std::string& path) {
  const FileInfo info = file_info(path);
  return info.is_file ? join({info.bytes, " ", info.changed, " ", real_path(path)}) : "";
}

Rows stamps_of(const Survey& survey, const Places& places) {
  Rows stamps;
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) stamps.push_back({"stamp", name, value});
  };
  for (const char* name : {"TNR_CUDA_PATH", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                           "NVIDIA_VISIBLE_DEVICES", "LD_PRELOAD", "LD_LIBRARY_PATH"}) {
    // An empty CUDA_VISIBLE_DEVICES hides every card, so it is not the same as none.
    if (has_variable(name)) add(name, variable(name).empty() ? " " : variable(name));
  }
  add("The computer's name", host_name());
  add("The driver's kernel module", split(read_text("/proc/driver/nvidia/version"), '\n')[0]);
  add("The list of GPUs", joined(expand("/proc/driver/nvidia/gpus", "*"), " "));
  add("The list of GPU devices", joined(expand("/dev", "nvidia*"), " "));
  Strings files = survey.drivers;
  for (const Copy& copy : survey.copies) {
    for (const std::string& path : copy.files()) add_once(files, path);
  }
  files.push_back(backend_file(places));
  files.push_back(probe_file(places));
  for (const std::string& path : files) add(path, file_stamp(path));
  return stamps;
}

std::optional<Verdict> last_verdict(const Places& places) {
  return read_verdict(places, kLastFile);
}

void keep_verdict(const Places& places, const Verdict& verdict) {
  if (places.cache.empty()) return;
  const std::string text = text_of(verdict);
  write_text(places.cache + kLastFile, text);
  if (verdict.diagnosis.ready() && verdict.diagnosis.changes.empty()) {
    write_text(places.cache + kGoodFile, text);
  }
}

bool is_lasting(const Diagnosis& diagnosis) {
  // A capture can fail for want of memory at that moment.
  for (const Card& card : diagnosis.cards) {
    if (card.ready && !card.graphs) return false;
  }
  for (const Problem& problem : diagnosis.problems) {
    // A group tests an NCCL that failed again by itself.
    if (problem.library == "nccl") continue;
    for (const char* passing :
         {code::kDriverMismatch, code::kNoDevice, code::kDriverCannotStart, code::kSelfTestFailed,
          code::kCardBusy, code::kAlreadyLoaded, code::kDependencyMissing, code::kLoadFailed,
          code::kProbeCrashed, code::kProbeHung, code::kBackendStale, code::kFileDamaged,
          code::kWrongArchitecture}) {
      if (problem.code == passing) return false;
    }
  }
  return true;
}

Strings changes_since_good(const Places& places, const Verdict& verdict) {
  const std::optional<Verdict> good = read_verdict(places, kGoodFile);
  if (!good || merit_of(good->diagnosis) <= merit_of(verdict.diagnosis)) return {};
  Strings changes;
  for (const Library& was : good->diagnosis.libraries) {
    for (const Library& is : verdict.diagnosis.libraries) {
      if (was.name != is.name || was.files.empty() || was.version == is.version) continue;
      // A file that can no longer tell its version is listed below.
      if (!is.path.empty() && (is.version == "unknown" || contains(is.version, "by its name")))
        continue;
      changes.push_back(join({title_of(was.name), " was ", was.version, ", and is now ",
                              is.path.empty() ? "not found" : is.version, "."}));
    }
  }
  for (const Rows* stamps : {&good->stamps, &verdict.stamps}) {
    for (const Strings& stamp : *stamps) {
      const std::string was = stamp_in(good->stamps, stamp[1]),
                        is = stamp_in(verdict.stamps, stamp[1]);
      if (was != is) add_once(changes, describe_change(stamp[1], was, is));
    }
  }
  if (changes.empty()) changes.emplace_back("No file or setting that tnr knows of has changed.");
  if (changes.size() > kMostChanges + 1) {
    changes[kMostChanges] = join({"There are ", changes.size() - kMostChanges, " more changes."});
    changes.resize(kMostChanges + 1);
  }
  return changes;
}

}  // namespace tnr::gpu
