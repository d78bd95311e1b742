#include "cpu/element_types.h"

#include "core/error.h"

namespace tnr::cpu {
namespace {

const char* describe(Fault fault) {
  switch (fault) {
    case Fault::overflow:
      return "Integer overflow: a result is too large for its type.\n"
             "Convert the values to a wider type, such as float64, first.";
    case Fault::division_by_zero:
      return "Integer division by zero.\nConvert the values to a float type to get Inf or NaN.";
    case Fault::not_a_number:
      return "NaN or NA cannot become an integer or a bool.\nReplace the missing values first.";
    default:
      return "A number is outside the range of the integer type.\n"
             "Use a wider type, such as float64.";
  }
}

}  // namespace

void report(Fault fault) { fail(ErrorKind::data, {describe(fault)}); }

}  // namespace tnr::cpu
