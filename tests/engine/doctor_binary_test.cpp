// The header reader, on small libraries laid out here from the ELF and PE specifications.
#include "device/gpu/binary.h"

#include <random>

#include "device/gpu/imports.h"
#include "doctor_harness.h"

namespace tnr::gpu {
namespace {

struct Image {
  std::string bytes = std::string(1024, '\0');

  Image& set(size_t at, uint64_t value, int width) {
    for (int i = 0; i < width; ++i) bytes[at + i] = static_cast<char>(value >> (8 * i));
    return *this;
  }
  Image& text(size_t at, const std::string& text) {
    bytes.replace(at, text.size(), text);
    return *this;
  }
};

Image elf() {
  Image image;
  image.text(0, "\177ELF\2\1").set(18, 62, 2).set(32, 64, 8).set(56, 1, 2);
  image.set(64, 1, 4).set(64 + 32, 832, 8).set(40, 832, 8).set(60, 3, 2);
  const auto section = [&](size_t index, int type, size_t offset, size_t size) {
    const size_t at = 832 + 64 * index;
    image.set(at + 4, type, 4).set(at + 24, offset, 8).set(at + 32, size, 8);
  };
  section(0, 3, 200, 100);
  image.text(201, "libz.so.1")
      .text(220, "libcudnn.so.9")
      .text(240, "cudnnCreate")
      .text(260, "puts");
  section(1, 6, 304, 32);
  image.set(304, 1, 8).set(312, 1, 8).set(320, 14, 8).set(328, 20, 8);
  section(2, 11, 400, 48);
  image.set(400, 40, 4).set(406, 1, 2).set(424, 60, 4);
  return image;
}

// One section, at 512 in the file and at 4096 once loaded.
Image pe() {
  Image image;
  image.text(0, "MZ").set(60, 64, 4).text(64, "PE").set(68, 0x8664, 2).set(70, 1, 2);
  image.set(84, 240, 2).set(88, 0x20B, 2).set(88 + 112, 4096, 4).set(88 + 120, 4160, 4);
  image.set(328 + 12, 4096, 4).set(328 + 16, 512, 4).set(328 + 20, 512, 4);
  image.set(512 + 12, 4296, 4).set(512 + 24, 1, 4).set(512 + 32, 4140, 4).set(556, 4326, 4);
  image.set(576, 4384, 4).set(576 + 12, 4356, 4);
  // It imports one function by number, and one by name.
  image.set(800, 1ULL << 63 | 5, 8).set(808, 4424, 8).text(842, "inflate");
  return image.text(712, "cudnn64_9.dll").text(742, "cudnnCreate").text(772, "zlibwapi.dll");
}

class Headers : public InFolder {
 protected:
  Binary read(const std::string& bytes) { return read_binary(put("library", bytes)); }
};

TEST_F(Headers, ElfGivesItsNames) {
  const Binary binary = read(elf().bytes);
  EXPECT_EQ(binary.damage, "");
  EXPECT_EQ(binary.architecture, "x86-64 Linux");
  EXPECT_EQ(binary.own_name, "libcudnn.so.9");
  EXPECT_EQ(binary.needed, Strings{"libz.so.1"});
  EXPECT_EQ(binary.exported, Strings{"cudnnCreate"});
}

TEST_F(Headers, PeGivesItsNames) {
  const Binary binary = read(pe().bytes);
  EXPECT_EQ(binary.damage, "");
  EXPECT_EQ(binary.architecture, "x86-64 Windows");
  EXPECT_EQ(binary.own_name, "cudnn64_9.dll");
  EXPECT_EQ(binary.needed, Strings{"zlibwapi.dll"});
  EXPECT_EQ(binary.exported, Strings{"cudnnCreate"});
}

TEST_F(Headers, ImportsAreHeldAgainstTheFileThatWouldBeTaken) {
  const std::string wanting = put("wanting.dll", pe().bytes);
  const std::string old = put("ZLIBWAPI.DLL", pe().set(88 + 120, 0, 4).bytes);
  const std::vector<UnmetImport> unmet = unmet_imports(wanting, {{old}, {}, ""});
  ASSERT_EQ(unmet.size(), 1U);
  EXPECT_EQ(unmet[0].wanted_by, wanting);
  EXPECT_EQ(unmet[0].provider, old);
  EXPECT_EQ(unmet[0].entry_points, Strings{"inflate"});

  // This one offers the function, and imports from itself.
  put("ZLIBWAPI.DLL", pe().set(556, 4426, 4).bytes);
  EXPECT_TRUE(unmet_imports(wanting, {{old}, {}, ""}).empty());
}

TEST_F(Headers, AnImportedFileThatIsAbsentIsNamed) {
  const std::vector<UnmetImport> unmet = unmet_imports(put("wanting.dll", pe().bytes), {});
  ASSERT_EQ(unmet.size(), 1U);
  EXPECT_EQ(unmet[0].name, "zlibwapi.dll");
  EXPECT_EQ(unmet[0].provider, "");
}

TEST_F(Headers, OtherProcessorsAreNamed) {
  EXPECT_EQ(read(elf().set(18, 183, 2).bytes).architecture, "ARM64 Linux");
  EXPECT_EQ(read(elf().set(4, 1, 1).set(18, 3, 2).bytes).architecture, "32-bit x86 Linux");
  EXPECT_EQ(read(pe().set(68, 0x14C, 2).set(88, 0x10B, 2).bytes).architecture,
            "32-bit x86 Windows");
}

TEST_F(Headers, WhatIsNoLibraryIsDamaged) {
  EXPECT_EQ(read("").damage, "is empty");
  EXPECT_EQ(read("<html>Not found</html>").damage, "is not a library");
  EXPECT_EQ(read_binary(folder).damage, "does not lead to a file");
}

TEST_F(Headers, EveryTruncationIsNoticed) {
  for (const Image& image : {elf(), pe()}) {
    for (size_t size = 1; size < image.bytes.size(); size += 3) {
      EXPECT_TRUE(starts_with(read(image.bytes.substr(0, size)).damage, "is cut short")) << size;
    }
  }
}

// The sanitizers watch the reads. Both outcomes must occur, or the damage missed the tables.
TEST_F(Headers, RandomDamageIsSurvived) {
  std::mt19937_64 random(1);
  int damaged = 0;
  constexpr int kTrials = 1000;
  for (int trial = 0; trial < kTrials; ++trial) {
    Image image = trial % 2 == 0 ? elf() : pe();
    for (int i = 0; i < 8; ++i) {
      image.set(4 + random() % 1012, random() % 2 == 0 ? ~0ULL : random(), 1 << random() % 4);
    }
    damaged += read(image.bytes).damage.empty() ? 0 : 1;
  }
  EXPECT_GT(damaged, kTrials / 10);
  EXPECT_LT(damaged, kTrials);
}

}  // namespace
}  // namespace tnr::gpu
