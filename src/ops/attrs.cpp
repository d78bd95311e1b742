#include "ops/attrs.h"

#include <cstring>

namespace tnr {

const Attr* find_attr(const Attrs& attrs, const char* name) {
  for (const Attr& attr : attrs) {
    if (std::strcmp(attr.name, name) == 0) return &attr;
  }
  return nullptr;
}

Attrs with(const Attrs& attrs, const Attr& attr) {
  Attrs result{attr};
  for (const Attr& other : attrs) {
    if (std::strcmp(other.name, attr.name) != 0) result.push_back(other);
  }
  return result;
}

}  // namespace tnr
