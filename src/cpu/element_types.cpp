#include "cpu/element_types.h"

#include "core/data_errors.h"

namespace tnr::cpu {

void report(Fault fault) { fail(ErrorKind::data, {describe_fault(fault)}); }

}  // namespace tnr::cpu
