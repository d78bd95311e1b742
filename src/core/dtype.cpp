#include "core/dtype.h"

#include <array>

#include "core/error.h"

namespace tnr {
namespace {

constexpr std::array kNames{"bool", "int32", "int64", "float32", "float64"};

}  // namespace

const char* name_of(DType dtype) { return kNames.at(static_cast<size_t>(dtype)); }

DType dtype_named(const std::string& name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (name == kNames.at(i)) return static_cast<DType>(i);
  }
  fail(ErrorKind::argument, {"There is no type \"", name, "\".\n",
                             R"(Use "float32", "float64", "int32", "int64" or "bool".)"});
}

}  // namespace tnr
