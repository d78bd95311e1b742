#include "device/gpu/binary.h"

#include <utility>

#include "core/error.h"
#include "device/gpu/files.h"

namespace tnr::gpu {
namespace {

constexpr uint64_t kLargestTable = uint64_t{64} << 20;
constexpr size_t kLongestName = 256;
constexpr int kMostImports = 1 << 17;

// Thrown by the readers below, so that no offset from the file is trusted.
struct Damage {
  std::string what;
};

[[noreturn]] void garbled() { throw Damage{"has garbled headers"}; }

class Bytes {
 public:
  explicit Bytes(std::string data) : data_(std::move(data)) {}
  uint64_t size() const { return data_.size(); }

  // Little-endian.
  uint64_t number(uint64_t offset, int width) const {
    if (offset > size() || size() - offset < static_cast<uint64_t>(width)) garbled();
    uint64_t value = 0;
    for (int i = width - 1; i >= 0; --i)
      value = value << 8 | static_cast<uint8_t>(data_[offset + i]);
    return value;
  }

  std::string name(uint64_t offset) const {
    if (offset >= size()) garbled();
    const std::string_view rest = std::string_view(data_).substr(offset, kLongestName);
    return std::string(rest.substr(0, rest.find('\0')));
  }

 private:
  std::string data_;
};

class Source {
 public:
  explicit Source(const std::string& path)
      : info_(file_info(path)),
        file_(info_.is_file ? open_file(path, false) : nullptr, std::fclose) {
    if (!info_.is_file) throw Damage{"does not lead to a file"};
    if (!file_) throw Damage{"may not be read"};
    if (info_.bytes == 0) throw Damage{"is empty"};
  }

  uint64_t size() const { return info_.bytes; }

  void require(uint64_t offset, uint64_t count) const {
    if (count > 0 && (offset > size() || size() - offset < count)) {
      throw Damage{join({"is cut short, at ", describe_bytes(static_cast<double>(size()))})};
    }
  }

  Bytes read(uint64_t offset, uint64_t count) const {
    require(offset, count);
    if (count > kLargestTable) garbled();
    std::string data(count, '\0');
    if (count > 0 && (!seek_file(file_.get(), static_cast<int64_t>(offset)) ||
                      std::fread(data.data(), 1, count, file_.get()) != count)) {
      throw Damage{"cannot be read from the disk"};
    }
    return Bytes(std::move(data));
  }

  Bytes read_up_to(uint64_t offset, uint64_t count) const {
    require(offset, 1);
    return read(offset, count < size() - offset ? count : size() - offset);
  }

 private:
  FileInfo info_;
  OpenFile file_;
};

// ELF and PE number the processors differently, but no number has two meanings.
std::string processor_name(uint64_t machine, bool is_64_bit) {
  const char* width = is_64_bit ? "" : "32-bit ";
  if (machine == 62 || machine == 0x8664 || machine == 3 || machine == 0x14C) {
    return is_64_bit && machine != 3 && machine != 0x14C ? "x86-64" : "32-bit x86";
  }
  if (machine == 183 || machine == 0xAA64) return join({width, "ARM64"});
  if (machine == 21) return "POWER";
  return join({width, "processor type ", machine, " on"});
}

void read_elf_tables(const Source& source, const Bytes& sections, Binary& binary) {
  constexpr uint64_t kDynamic = 6, kDynamicSymbols = 11, kNeeded = 1, kOwnName = 14;
  const auto contents = [&](uint64_t at) {
    return source.read(sections.number(at + 24, 8), sections.number(at + 32, 8));
  };
  bool has_dynamic = false;
  for (uint64_t at = 0; at < sections.size(); at += 64) {
    const uint64_t type = sections.number(at + 4, 4);
    if (type != kDynamic && type != kDynamicSymbols) continue;
    if (std::exchange(type == kDynamic ? has_dynamic : binary.lists_exports, true)) garbled();
    const Bytes table = contents(at), names = contents(sections.number(at + 40, 4) * 64);
    for (uint64_t i = 0; type == kDynamic && i < table.size(); i += 16) {
      const uint64_t tag = table.number(i, 8), value = table.number(i + 8, 8);
      if (tag == kNeeded) binary.needed.push_back(names.name(value));
      if (tag == kOwnName) binary.own_name = names.name(value);
    }
    for (uint64_t i = 0; type == kDynamicSymbols && i < table.size(); i += 24) {
      if (table.number(i + 6, 2) != 0) binary.exported.push_back(names.name(table.number(i, 4)));
    }
  }
}

void read_elf(const Source& source, Binary& binary) {
  const Bytes header = source.read(0, 20);
  const bool is_64_bit = header.number(4, 1) == 2, is_little_endian = header.number(5, 1) == 1;
  binary.architecture =
      (is_little_endian ? processor_name(header.number(18, 2), is_64_bit) : "big-endian") +
      " Linux";
  if (!is_64_bit || !is_little_endian) return;
  const Bytes whole = source.read(0, 64);
  const Bytes segments = source.read(whole.number(32, 8), whole.number(56, 2) * 56);
  if (segments.size() == 0) garbled();
  for (uint64_t at = 0; at < segments.size(); at += 56) {
    source.require(segments.number(at + 8, 8), segments.number(at + 32, 8));
  }
  read_elf_tables(source, source.read(whole.number(40, 8), whole.number(60, 2) * 64), binary);
}

// Reads a PE file by the addresses that its contents have once loaded.
struct PeImage {
  const Source& source;
  Bytes sections;

  uint64_t offset_of(uint64_t address) const {
    for (uint64_t at = 0; at < sections.size(); at += 40) {
      const uint64_t within = address - sections.number(at + 12, 4);
      if (within < sections.number(at + 16, 4)) return sections.number(at + 20, 4) + within;
    }
    garbled();
  }
  Bytes read(uint64_t address, uint64_t count) const {
    return source.read(count > 0 ? offset_of(address) : 0, count);
  }
  std::string name(uint64_t address) const {
    return source.read_up_to(offset_of(address), kLongestName).name(0);
  }
};

void read_pe_imports(const PeImage& image, uint64_t address, Binary& binary) {
  constexpr uint64_t kByNumber = uint64_t{1} << 63;
  int count = 0;
  for (; address != 0; address += 20) {
    const Bytes record = image.read(address, 20);
    if (record.number(12, 4) == 0) break;
    Import& from = binary.imports.emplace_back();
    from.file = image.name(record.number(12, 4));
    binary.needed.push_back(from.file);
    // Some linkers write only the second of the two lists.
    for (uint64_t at = record.number(record.number(0, 4) != 0 ? 0 : 16, 4);; at += 8) {
      if (++count > kMostImports) garbled();
      const uint64_t entry = image.read(at, 8).number(0, 8);
      if (entry == 0) break;
      if ((entry & kByNumber) == 0) from.entry_points.push_back(image.name(entry + 2));
    }
  }
}

void read_pe(const Source& source, Binary& binary) {
  const uint64_t start = source.read(0, 64).number(60, 4);
  const Bytes header = source.read(start, 26);
  if (header.number(0, 4) != 0x4550) garbled();
  const bool is_64_bit = header.number(24, 2) == 0x20B;
  binary.architecture = processor_name(header.number(4, 2), is_64_bit) + " Windows";
  if (!is_64_bit) return;
  const Bytes options = source.read(start + 24, header.number(20, 2));
  const PeImage image{source, source.read(start + 24 + options.size(), header.number(6, 2) * 40)};
  for (uint64_t at = 0; at < image.sections.size(); at += 40) {
    source.require(image.sections.number(at + 20, 4), image.sections.number(at + 16, 4));
  }
  if (const uint64_t exports = options.number(112, 4); exports != 0) {
    const Bytes table = image.read(exports, 40);
    binary.own_name = image.name(table.number(12, 4));
    const Bytes names = image.read(table.number(32, 4), table.number(24, 4) * 4);
    for (uint64_t i = 0; i < names.size(); i += 4) {
      binary.exported.push_back(image.name(names.number(i, 4)));
    }
  }
  binary.lists_exports = true;
  read_pe_imports(image, options.number(120, 4), binary);
}

}  // namespace

Binary read_binary(const std::string& path) {
  Binary binary;
  try {
    const Source source(path);
    const uint64_t magic = source.read(0, 4).number(0, 4);
    if (magic == 0x464C457F) {
      read_elf(source, binary);
    } else if ((magic & 0xFFFF) == 0x5A4D) {
      read_pe(source, binary);
    } else if (magic == 0xFEEDFACF || magic == 0xBEBAFECA) {
      binary.architecture = "macOS";
    } else {
      binary.damage = "is not a library";
    }
  } catch (const Damage& damage) {
    binary.damage = damage.what;
  }
  return binary;
}

bool Binary::fits_this_process() const {
  return architecture.empty() || this_architecture().empty() || architecture == this_architecture();
}

std::string this_architecture() {
#if defined(__x86_64__) && (defined(__linux__) || defined(_WIN32))
  return kWindows ? "x86-64 Windows" : "x86-64 Linux";
#elif defined(__aarch64__) && (defined(__linux__) || defined(_WIN32))
  return kWindows ? "ARM64 Windows" : "ARM64 Linux";
#else
  return "";
#endif
}

}  // namespace tnr::gpu
