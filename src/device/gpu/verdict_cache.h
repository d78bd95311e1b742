// Keeps the last diagnosis, and the last that was good. A file that cannot be read or written, or
// that is damaged, counts as absent.
#ifndef TNR_DEVICE_GPU_VERDICT_CACHE_H
#define TNR_DEVICE_GPU_VERDICT_CACHE_H

#include <optional>

#include "device/gpu/survey.h"

namespace tnr::gpu {

struct Verdict {
  Rows stamps;  // of everything that the diagnosis depends on
  Diagnosis diagnosis;
};

Rows stamps_of(const Survey& survey, const Places& places);
// The value of one file's stamp; empty where there is no such file.
std::string file_stamp(const std::string& path);

std::optional<Verdict> last_verdict(const Places& places);
void keep_verdict(const Places& places, const Verdict& verdict);
// Whether its problems stay for as long as the stamps do. A driver that failed may start next time.
bool is_lasting(const Diagnosis& diagnosis);

// Nothing, unless things have worked better than they do now.
Strings changes_since_good(const Places& places, const Verdict& verdict);

}  // namespace tnr::gpu

#endif
