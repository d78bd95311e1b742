// The program in which NVIDIA's libraries are tried, so that they cannot take R down.
#include "probe/jobs.h"

#include "core/error.h"
#include "device/gpu/names.h"
#include "device/gpu/text.h"

namespace tnr::gpu {
namespace {

void run_job(const Strings& words) {
  const auto from = [&](int first) { return Strings(words.begin() + first, words.end()); };
  if (words.size() == 2 && words[0] == "backend") return ask_backend(words[1]);
  if (words.size() == 2 && words[0] == "driver") return ask_driver(words[1]);
  if (words.size() > 2 && words[0] == "versions") return ask_versions(words[1], from(2));
  if (words.size() > 3 && words[0] == "test") {
    return test_card(words[1], static_cast<int>(number_in(words[2])), from(3));
  }
  if (words.size() > 3 && words[0] == "sum") {
    return test_nccl(words[1], static_cast<int>(number_in(words[2])), from(3));
  }
  fail(ErrorKind::argument, {"This program is part of tnr. Run tnr_doctor() in R instead."});
}

}  // namespace

// One write that starts a new line, so that stray output cannot get into a row.
void say(const Strings& row) {
  static std::FILE* const parent = become_probe();
  if (parent == nullptr) return;
  std::fputs(join({"\n", kRowMark, line_of(row)}).c_str(), parent);
  std::fflush(parent);
}

void announce(const char* step, const std::string& file, int seconds) {
  say({"step", step, file, join({seconds})});
}

void say_mapped_files() {
  for (const std::string& path : loaded_libraries()) {
    if (!parse_file_name(path).library.empty()) say({"mapped", path});
  }
}

}  // namespace tnr::gpu

int main(int count, char** arguments) {
  using namespace tnr::gpu;
  try {
    Strings words;
    for (int i = 1; i < count; ++i) words.push_back(unescaped(arguments[i]));
    run_job(words);
    say({"done"});
  } catch (const std::exception& error) {
    say_mapped_files();
    say({"error", std::string(error.what()).substr(0, 1000)});
  }
  return 0;
}
