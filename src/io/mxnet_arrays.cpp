#include "io/mxnet_arrays.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/error.h"

namespace tnr::io::mxnet {
namespace {

constexpr uint64_t kListMark = 0x112;
// The oldest records have no mark, and start with their number of axes.
constexpr uint32_t kVersion1 = 0xF993FAC8;
constexpr uint32_t kVersion2 = 0xF993FAC9;
constexpr uint32_t kVersion3 = 0xF993FACA;

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  Contents contents() {
    if (rest_.size() < sizeof kListMark || number<uint64_t>() != kListMark)
      refuse("it does not start as a file of arrays does");
    number<uint64_t>();  // reserved
    const auto count = number<uint64_t>();
    if (count > rest_.size() / sizeof(uint32_t)) refuse("it ends too soon");
    if (count > kMostArrays) refuse("it has more than 100,000 arrays");
    Contents found;
    while (found.arrays.size() < count) found.arrays.push_back(array());
    const auto names = number<uint64_t>();
    if (names != 0 && names != count) refuse("it does not have one name for each array");
    while (found.names.size() < names) found.names.push_back(take(number<uint64_t>()));
    if (!rest_.empty()) refuse("it goes on after its last array");
    return found;
  }

 private:
  [[noreturn]] static void refuse(const char* problem) { fail(ErrorKind::format, {problem}); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) refuse("it ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class Number>
  Number number() {
    Number value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  template <class Extent>
  std::vector<int64_t> extents(int64_t rank) {
    if (rank < 0 || rank > kMostAxes) refuse("it has an array with an impossible number of axes");
    std::vector<int64_t> shape(rank);
    for (int64_t& extent : shape) extent = number<Extent>();
    return shape;
  }

  std::vector<int64_t> shape() { return extents<int64_t>(number<int32_t>()); }

  // Also bounds an empty array's other extents, whose strides must not overflow.
  static uint64_t count_of(const std::vector<int64_t>& shape) {
    double spanned = 1;
    uint64_t count = 1;
    for (const int64_t extent : shape) {
      spanned *= static_cast<double>(std::max<int64_t>(extent, 1));
      if (extent < 0 || extent > INT32_MAX || spanned > 0x1p53)
        refuse("it has an array of an impossible shape");
      count *= extent;
    }
    return count;
  }

  const StoredType* type() {
    constexpr std::array kNames{"f32",  "f64", "f16", "u8",  "i32", "i8",  "i64",
                                "bool", "i16", "u16", "u32", "u64", "bf16"};
    const auto code = number<uint32_t>();
    if (code >= kNames.size()) refuse("it has numbers of no known type");
    return &stored_type(kNames[code]);
  }

  Array array() {
    const auto mark = number<uint32_t>();
    if (mark == kVersion3) return numpy_array();
    // The storage type is also the number of blocks of indices.
    const uint32_t indices = mark == kVersion2 ? number<uint32_t>() : 0;
    if (indices > 2) refuse("it has an array that is stored in no known way");
    const std::vector<int64_t> stored = indices > 0 ? shape() : std::vector<int64_t>();
    const std::vector<int64_t> whole =
        mark == kVersion1 || mark == kVersion2 ? shape() : extents<uint32_t>(mark);
    if (whole.empty()) return {};
    return filled(whole, indices > 0 ? stored : whole, indices);
  }

  // Here no axes mean a single number, and -1 means that there is no array.
  Array numpy_array() {
    if (number<uint32_t>() != 0) refuse("it has an array that is stored in no known way");
    const auto rank = number<int32_t>();
    if (rank == -1) return {};
    const std::vector<int64_t> whole = extents<int64_t>(rank);
    if (std::find(whole.begin(), whole.end(), -1) != whole.end()) return {};
    return filled(whole, whole, 0);
  }

  Array filled(const std::vector<int64_t>& whole, const std::vector<int64_t>& stored,
               uint32_t indices) {
    count_of(whole);
    take(2 * sizeof(int32_t));  // the device that it was on
    Array result{whole, {{type(), stored, {}}}};
    for (uint32_t i = 0; i < indices; ++i) result.blocks.push_back({type(), shape(), {}});
    for (Block& block : result.blocks) block.bytes = take(count_of(block.shape) * block.type->size);
    return result;
  }

  std::string_view rest_;
};

}  // namespace

Contents parse_arrays(std::string_view bytes) { return Reader(bytes).contents(); }

}  // namespace tnr::io::mxnet
