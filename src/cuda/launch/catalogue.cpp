#include "cuda/launch/catalogue.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"
#include "cuda/kernels/elementwise.h"
#include "cuda/launchers.h"

namespace tnr::cuda {
namespace own {
namespace {

// The types for which a kernel is instantiated.
enum class Types {
  none,
  floats,
  numbers,
  all,
  by_size  // for kernels that only move elements
};

// The template's arguments are the type, the index type and the constant, each if it has one.
struct Family {
  Kernel kernel;
  const char* file;
  const char* function;
  Types types;
  bool indexed = true;
  int64_t constant = -1;
};

constexpr std::array kFamilies{
    Family{Kernel::copy, "copy.cu", "copy", Types::all},
    Family{Kernel::transpose, "copy.cu", "transpose", Types::all},
    Family{Kernel::fill, "elementwise.cu", "fill", Types::by_size},
    Family{Kernel::iota, "elementwise.cu", "iota", Types::none},
    Family{Kernel::quick_unary, "elementwise.cu", "unary", Types::numbers, true, kQuickUnary},
    Family{Kernel::gamma_unary, "elementwise.cu", "unary", Types::floats, true, kGammaUnary},
    Family{Kernel::other_unary, "elementwise.cu", "unary", Types::floats, true, kOtherUnary},
    Family{Kernel::quick_binary, "elementwise.cu", "binary", Types::all, true, kQuickBinary},
    Family{Kernel::gamma_binary, "elementwise.cu", "binary", Types::floats, true, kGammaBinary},
    Family{Kernel::other_binary, "elementwise.cu", "binary", Types::numbers, true, kOtherBinary},
    Family{Kernel::compare, "elementwise.cu", "compare", Types::all},
    Family{Kernel::choose, "elementwise.cu", "choose", Types::by_size},
    Family{Kernel::add_bias, "elementwise.cu", "add_bias", Types::floats},
    Family{Kernel::draw, "random.cu", "draw", Types::floats},
    Family{Kernel::reduce, "reduce.cu", "reduce", Types::all},
    Family{Kernel::find_extreme, "reduce.cu", "find_extreme", Types::all},
    Family{Kernel::scan, "reduce.cu", "scan", Types::all},
    Family{Kernel::sort_runs, "sort.cu", "sort_runs", Types::none},
    Family{Kernel::merge_runs, "sort.cu", "merge_runs", Types::none},
    Family{Kernel::gather, "indexing.cu", "gather", Types::by_size},
    Family{Kernel::scatter_lanes, "indexing.cu", "scatter_lanes", Types::all},
    Family{Kernel::sum_chunks, "indexing.cu", "sum_chunks", Types::numbers},
    Family{Kernel::scatter_sorted, "indexing.cu", "scatter_sorted", Types::all},
    Family{Kernel::solve, "decompositions.cu", "solve", Types::floats, false},
    Family{Kernel::cholesky, "decompositions.cu", "cholesky", Types::floats, false},
    Family{Kernel::unfold, "windows.cu", "unfold", Types::floats},
    Family{Kernel::fold, "windows.cu", "fold", Types::floats},
    Family{Kernel::pool, "windows.cu", "pool", Types::none},
    Family{Kernel::pool_gradient, "windows.cu", "pool_gradient", Types::none},
    Family{Kernel::batch_norm, "normalization.cu", "normalize", Types::none, true, 0},
    Family{Kernel::batch_norm_gradient, "normalization.cu", "normalize_gradient", Types::none, true,
           0},
    Family{Kernel::layer_norm, "normalization.cu", "normalize", Types::none, true, 1},
    Family{Kernel::layer_norm_gradient, "normalization.cu", "normalize_gradient", Types::none, true,
           1},
    Family{Kernel::layer_parameter_gradient, "normalization.cu", "layer_parameter_gradient",
           Types::none},
    Family{Kernel::softmax, "training.cu", "softmax", Types::none},
    Family{Kernel::softmax_gradient, "training.cu", "softmax_gradient", Types::none},
    Family{Kernel::cross_entropy, "training.cu", "cross_entropy", Types::none},
    Family{Kernel::periodic, "periodic.cu", "periodic", Types::none},
    Family{Kernel::periodic_gradient, "periodic.cu", "periodic_gradient", Types::none},
    Family{Kernel::optimizer_step, "training.cu", "optimizer_step", Types::none}};

constexpr int kTypeCount = TNR_FLOAT64 + 1;

// Null where the family has no such instantiation.
const char* type_argument(Types types, int dtype) {
  constexpr std::array kNames{"bool, ", "int, ", "long long, ", "float, ", "double, "};
  switch (types) {
    case Types::none:
      return "";
    case Types::floats:
      return dtype >= TNR_FLOAT32 ? kNames.at(dtype) : nullptr;
    case Types::numbers:
      return dtype != TNR_BOOL ? kNames.at(dtype) : nullptr;
    case Types::all:
      return kNames.at(dtype);
    default:
      return kNames.at(dtype >= TNR_FLOAT32 ? dtype - (TNR_FLOAT32 - TNR_INT32) : dtype);
  }
}

KernelName instantiation(const Family& family, int dtype, bool wide_indices) {
  const char* type = type_argument(family.types, dtype);
  if (type == nullptr) return {};
  std::string arguments = type;
  if (family.indexed) arguments += wide_indices ? "long long, " : "int, ";
  if (family.constant >= 0) arguments += join({family.constant, ", "});
  arguments.resize(arguments.size() - 2);
  return {family.file, join({family.function, "<", arguments, ">"})};
}

size_t slot(Kernel kernel, int dtype, bool wide_indices) {
  return (static_cast<size_t>(kernel) * kTypeCount + dtype) * 2 + (wide_indices ? 1 : 0);
}

const std::vector<KernelName>& names_by_slot() {
  static const std::vector<KernelName> names = [] {
    std::vector<KernelName> all(kFamilies.size() * kTypeCount * 2);
    for (const Family& family : kFamilies) {
      for (int dtype = 0; dtype < kTypeCount; ++dtype) {
        for (const bool wide : {false, true}) {
          all.at(slot(family.kernel, dtype, wide)) = instantiation(family, dtype, wide);
        }
      }
    }
    return all;
  }();
  return names;
}

// A bound on both the number of elements and their offsets.
int64_t reach(const tnr_view& view) {
  int64_t count = 1;
  int64_t span = 0;
  for (int axis = 0; axis < view.rank; ++axis) {
    count *= view.shape[axis];
    span += (view.shape[axis] - 1) * std::abs(view.strides[axis]);
  }
  return std::max(count, span);
}

}  // namespace

const KernelName& kernel_name(Kernel kernel, int dtype, bool wide_indices) {
  const KernelName& name = names_by_slot().at(slot(kernel, dtype, wide_indices));
  if (name.file == nullptr) fail(ErrorKind::internal, {"A GPU kernel was given the wrong type."});
  return name;
}

// Half of int's range is left over for the last step of a loop.
bool is_wide(const Context& context, int64_t largest) {
  return context.settings.wide_indices || largest >= int64_t{1} << 30;
}

bool is_wide(const Context& context, const tnr_call& call) {
  int64_t largest = 0;
  for (int i = 0; i < call.input_count; ++i) largest = std::max(largest, reach(call.inputs[i]));
  for (int i = 0; i < call.output_count; ++i) largest = std::max(largest, reach(call.outputs[i]));
  return is_wide(context, largest);
}

// At least twice what can run at once, which evens out the last blocks.
unsigned capped_blocks(const Context& context, int64_t blocks) {
  return static_cast<unsigned>(std::min<int64_t>(blocks, 16 * context.multiprocessors()));
}

}  // namespace own

std::vector<KernelName> all_kernel_names() {
  std::vector<KernelName> names;
  for (const KernelName& name : own::names_by_slot()) {
    const auto same = [&](const KernelName& other) { return other.function == name.function; };
    if (name.file != nullptr && std::none_of(names.begin(), names.end(), same)) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace tnr::cuda
